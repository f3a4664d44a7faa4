"""backstall-isosurface on llvmpipe, against a reference in plain Python and against geometry."""

import gzip
import math
import random
import struct
import zlib

from library import meshes
from library.programs import CURED_BY_THE_LIBRARY, ProgramCase
from support import TESTS, ids


def packed(code, samples):
    return struct.pack(f"{code[0]}{len(samples)}{code[1]}", *samples)


def nrrd(size, kind, *fields, encoding="raw"):
    lines = ["NRRD0004", "# a comment", "key:=value", f"type: {kind}", "dimension: 3",
             "sizes: {} {} {}".format(*size), f"encoding: {encoding}", *fields]
    return "\n".join(lines + ["", ""]).encode()


def metaimage(size, kind, *fields, file="LOCAL"):
    lines = ["ObjectType = Image", "NDims = 3", "DimSize = {} {} {}".format(*size), f"ElementType = {kind}", *fields]
    return "\n".join(lines + [f"ElementDataFile = {file}", ""]).encode()


def noise(size, least, most):
    draw = random.Random(size[0])
    return [draw.randint(least, most) for _ in range(math.prod(size))]


def lumpy(size):
    """A volume of bytes with a ball in one corner, which is quick to make."""
    ball = [bytes(max(0, 200 - 3 * (x * x + y * y)) if y < 9 else 0 for x in range(size[0])) for y in range(size[1])]
    return nrrd(size, "uint8") + b"".join(ball) * size[2]


class Isosurface(ProgramCase):
    program = "backstall-isosurface"

    def test_noise_gives_the_reference_vertices_in_a_watertight_mesh(self):
        # Small whole numbers put many samples exactly on the level.
        for size, kind, code, samples in [
            ((65, 6, 5), "float", "<f", [math.nan if v == 9 else v / 3 for v in noise((65, 6, 5), -9, 9)]),
            ((31, 7, 6), "uchar", "<B", noise((31, 7, 6), 0, 2)),
            ((1, 9, 11), "short", ">h", noise((1, 9, 11), -30000, 30000)),
        ]:
            with self.subTest(kind):
                data = nrrd(size, kind, "endian: " + ("big" if ">" in code else "little")) + packed(code, samples)
                options = ("--level", 1, "--inside", "above")
                positions, normals, triangles = meshes.read_ply(self.convert("in", data, "out.ply", *options))
                expected = list(meshes.crossings(samples, size, 1))
                self.assertEqual(len(positions), len(expected))
                self.assertLess(max(map(math.dist, positions, expected)), 1.1e-3)
                self.assertTrue(meshes.is_watertight(triangles))
                self.assertGreater(meshes.area_and_volume(positions, triangles)[1], 0)
                self.assertTrue(all(abs(math.hypot(*normal) - 1) < 1e-5 for normal in normals))
                # STL has no indices, so distinct vertices must also have distinct positions.
                self.assertTrue(meshes.is_watertight(meshes.read_stl(self.convert("in", data, "out.stl", *options))[1]))

    def test_a_ball_has_its_area_volume_and_normals_in_space(self):
        size, radius, centre = (36, 24, 28), 8, (-8.7, 11.2, 20.6)
        # The axes are mirrored and rotated. In a distance field, the inside is below the level.
        places = [(1 - .8 * y, 2.5 + .5 * x, 10 + .75 * z) for x, y, z in meshes.points(size)]
        samples = packed("<f", [math.dist(place, centre) for place in places])
        for flip, origin in (1, 1), (-1, -1):
            data = nrrd(size, "float", f"space directions: (0,.5,0) ({-.8 * flip},0,0) (0,0,.75)",
                        f"space origin: ({origin},2.5,10)") + samples
            middle = (centre[0] * flip, *centre[1:])
            positions, normals, triangles = meshes.read_ply(self.convert("in", data, "out.ply", "--level", radius))
            area, volume = meshes.area_and_volume(positions, triangles)
            self.assertAlmostEqual(area / (4 * math.pi * radius ** 2), 1, delta=.004)
            self.assertAlmostEqual(volume / (4 / 3 * math.pi * radius ** 3), 1, delta=.008)
            self.assertEqual(len(positions) - len(triangles) // 2, 2)
            for position, normal in zip(positions, normals):
                self.assertGreater(meshes.dot(normal, [p - c for p, c in zip(position, middle)]), radius * .995)
        for normal, corners in zip(*meshes.read_stl(self.convert("in", data, "out.stl", "--level", radius))):
            self.assertGreater(meshes.dot(normal, [p - c for p, c in zip(corners[0], middle)]), 0)

    def test_slabs_and_the_naive_mode_give_the_same_file(self):
        size = (45, 33, 20)
        job = ("in", nrrd(size, "uint8") + bytes(noise(size, 0, 255)), "out.ply", "--level", 200, "--inside", "above")
        least = self.least_budget(*job)
        whole = self.convert(*job)
        self.assertEqual(self.stats["slabs"], 1)
        self.assertLess(self.stats["scratch_bytes"], math.prod(size))
        for budget in least, least + 3000, least + 15000:
            self.assertEqual(self.convert(*job, "--budget", budget), whole)
            self.assertGreater(self.stats["slabs"], 1)
            self.assertLessEqual(self.stats["device_bytes"], budget)
        self.assertEqual(self.convert(*job, "--naive"), whole)

    def test_an_open_mesh_is_the_closed_one_without_its_caps(self):
        # A segment has 31 points and the first point is at -1, so these rows end on each side of a segment's end.
        for size, kind, code in [
            ((2, 2, 2), "uint8", "<B"), ((30, 2, 5), "int8", "<b"), ((31, 5, 2), "uint16", ">H"),
            ((32, 3, 4), "int16", "<h"), ((62, 4, 3), "float", "<f"),
        ]:
            with self.subTest(size):
                samples = [math.nan if v == 9 and kind == "float" else v for v in noise(size, 0, 9)]
                data = nrrd(size, kind, "endian: " + ("big" if ">" in code else "little")) + packed(code, samples)
                job = ("in", data, "out.ply", "--level", 4)
                closed, normals, closed_triangles = meshes.read_ply(self.convert(*job))
                kept = [index for index, position in enumerate(closed)
                        if all(0 <= place <= side - 1 for place, side in zip(position, size))]
                numbers = {index: number for number, index in enumerate(kept)}
                opened = self.convert(*job, "--open")
                positions, open_normals, triangles = meshes.read_ply(opened)
                self.assertTrue(0 < len(kept) < len(closed))
                self.assertEqual(list(zip(positions, open_normals)), [(closed[i], normals[i]) for i in kept])
                self.assertEqual({index for triangle in triangles for index in triangle}, set(range(len(kept))))
                expected = [tuple(map(numbers.get, triangle)) for triangle in closed_triangles]
                self.assertEqual(triangles, [triangle for triangle in expected if None not in triangle])
                self.assertEqual((self.stats["vertices"], self.stats["triangles"]), (len(positions), len(triangles)))
                self.assertEqual(self.convert(*job, "--open", "--naive"), opened)

    def test_an_open_plane_has_its_area_in_any_slabs(self):
        size = (63, 40, 12)
        data = nrrd(size, "uint8") + bytes(x + 2 * z for x, _, z in meshes.points(size))
        job = ("in", data, "out.stl", "--level", 40.5, "--open")
        whole = self.convert(*job)
        area = sum(math.hypot(*meshes.doubled_area_vector(face)) for face in meshes.read_stl(whole)[1]) / 2
        self.assertAlmostEqual(area, 39 * math.hypot(22, 11), places=2)
        self.assertEqual(self.convert(*job, "--budget", self.least_budget(*job)), whole)
        self.assertGreater(self.stats["slabs"], 1)

    def test_an_empty_open_mesh_says_why(self):
        for size, level, words in [
            ((1, 4, 3), 5, "2 samples"), ((4, 1, 3), 5, "2 samples"), ((4, 3, 1), 5, "2 samples"),
            ((2, 2, 3), 0, "never crosses 0"),
        ]:
            job = ("in", nrrd(size, "uint8") + bytes(range(12)), "out.ply", "--level", level, "--inside", "above")
            for mode in [], ["--naive"]:
                self.assert_one_line(self.run_command(self.command(*job, "--open", *mode)), words)
                self.assertEqual(meshes.read_ply((self.folder / "out.ply").read_bytes()), ([], [], []))

    def test_backstall_finds_waste_only_in_the_naive_mode(self):
        job = self.command("in", lumpy((88, 88, 88)), "out.ply", "--level", 100, "--device", "")
        # On llvmpipe a dispatch ends inside its call, so that nothing is ever held for it. Here it lasts until the
        # program waits, which is the worst case for both modes and the same on every machine.
        self.environment |= {"__EGL_VENDOR_LIBRARY_FILENAMES": str(TESTS / "test-gl.json"), "TEST_GL": "lazy"}
        evidence = self.finding(self.record(job + ["--naive"]), "deferred-free")["evidence"]
        # Two inputs have been orphaned when it makes its last buffer, of one word and of two for each point.
        self.assertEqual((evidence["held_by"], evidence["count"]), ("queued work", 2))
        self.assertEqual(evidence["held_bytes"] // 89**3, 12)
        for budget in 700_000, 10_000_000:
            report = self.record(job + ["--budget", str(budget)])
            self.assertFalse(CURED_BY_THE_LIBRARY & set(ids(report)), report["findings"])
            self.assertTrue(400_000 < report["peak_device_bytes"] <= budget, report["peak_device_bytes"])

    def test_each_way_to_store_a_volume_gives_the_same_file(self):
        size = (7, 5, 3)
        samples = noise(size, 0, 255)
        data, spacings, spacing = bytes(samples), "spacings: 2 .5 3", "ElementSpacing = 2 .5 3"
        (self.folder / "all.raw").write_bytes(b"a line\n1234" + data)
        for z in range(size[2]):
            (self.folder / f"slice{z + 8:02}.raw").write_bytes(data[35 * z:35 * z + 35])
        options = ("out.ply", "--level", 99.5, "--inside", "above")
        expected = self.convert("in", data, *options, "--size", "7x5x3", "--type", "uint8", "--spacing", "2,.5,3")
        self.assertEqual(max(position[2] for position in meshes.read_ply(expected)[0]), 2.5 * 3)
        for stored in [
            nrrd(size, "uchar", spacings, encoding="gzip") + gzip.compress(data[:9]) + gzip.compress(data[9:]),
            nrrd(size, "uchar", spacings, encoding="text") + " ".join(map(str, samples)).encode(),
            nrrd(size, "uchar", spacings, "line skip: 1", "byte skip: 4", "data file: all.raw"),
            nrrd(size, "uchar", spacings, "data file: slice%02d.raw 8 10 1"),
            metaimage(size, "MET_UCHAR", spacing, "CompressedData = True") + zlib.compress(data),
            metaimage(size, "MET_UCHAR", spacing, "HeaderSize = -1", file="all.raw"),
            metaimage(size, "MET_UCHAR", spacing, file="LIST\nslice08.raw\nslice09.raw\nslice10.raw"),
        ]:
            self.assertEqual(self.convert("in", stored, *options), expected, stored[:150])

    def test_a_level_that_is_never_reached_gives_an_empty_mesh(self):
        done = self.run_command(self.command("in", nrrd((2, 2, 2), "uint8") + bytes(8), "out.stl", "--level", 1))
        self.assert_one_line(done, "the mesh is empty")
        self.assertEqual(meshes.read_stl((self.folder / "out.stl").read_bytes()), ([], []))

    def test_damaged_and_oversized_volumes_leave_nothing(self):
        size, huge = (4, 4, 4), (1000000,) * 3
        deflated = gzip.compress(bytes(64))
        for words, data in [
            ("neither NRRD nor MetaImage", bytes(64)),
            ("cut short", nrrd(size, "float") + bytes(255)),
            ("cut short", nrrd(huge, "float") + bytes(64)),
            ("cannot hold", nrrd(huge, "float", encoding="gzip") + deflated),
            ("cut short", nrrd(size, "uint8", encoding="gzip") + deflated[:-9]),
            ("damaged", nrrd(size, "uint8", encoding="gzip") + deflated[:-8] + bytes(8)),
            ("more samples", nrrd((4, 4, 3), "uint8", encoding="gzip") + deflated),
            ("sizes: '99999999999'", nrrd((4, 4, 99999999999), "uint8")),
            ("'double' is not", nrrd(size, "double") + bytes(512)),
            ("'bzip2' is not", nrrd(size, "uint8", encoding="bzip2")),
            ("spacing is zero", nrrd(size, "uint8", "spacings: 1 0 1") + bytes(64)),
            ("no sizes", b"NRRD0004\ntype: float\n\n"),
            ("cannot read gone.raw", metaimage(size, "MET_UCHAR", file="gone.raw")),
            ("1 channel", metaimage(size, "MET_UCHAR", "ElementNumberOfChannels = 3") + bytes(192)),
        ]:
            with self.subTest(words):
                self.refuse(words, "in", data, "out.stl", "--level", 1)
        self.refuse("make 128", "in", bytes(64), "out.stl", "--level", 1, "--size", "4,4,4", "--type", "int16")
        self.refuse("give a --level", "in", bytes(64), "out.stl", status=2)

    def test_it_shows_a_bar_and_can_be_stopped(self):
        job = ("in", lumpy((10, 10, 100000)), "out.ply", "--level", 100)
        self.interrupt_at_the_bar("Extracting", *job, "--budget", self.least_budget(*job))
