"""backstall-diffuse on PoCL, against a reference in plain Python."""

import math
import struct

from library import images
from library.programs import CURED_BY_THE_LIBRARY, ProgramCase
from support import BIN, ids

UNCHANGED = ("--iterations", 1, "--scales", 1, "--contrast", 0, "--sharpen", 0)


def stripes(width, height):
    row = struct.pack(f"<{width}f", *(.5 + .3 * math.sin(x / 7) for x in range(width)))
    rows = (row[4 * (y % 5):] + row[:4 * (y % 5)] for y in range(height))
    return b"Pf\n%d %d\n-1.0\n" % (width, height) + b"".join(rows)


class Diffuse(ProgramCase):
    program = "backstall-diffuse"

    def assert_close(self, found, expected, tolerance):
        self.assertEqual(len(found), len(expected))
        self.assertLess(max(abs(one - other) for one, other in zip(found, expected)), tolerance)

    def test_it_matches_the_reference(self):
        for image, scales in (images.photo(19, 13), 10), (images.photo(75, 21, 1), 6):
            settings = {"iterations": 2, "scales": scales, "contrast": .8, "sharpen": -.5, "edge": .1}
            options = [f"--{name}={value}" for name, value in settings.items()]
            found = images.pfm_samples(self.convert("in", images.pfm(image), "out.pfm", *options))
            self.assert_close(found, images.diffused_samples(image, **settings), 1e-5)
            self.assertGreater(max(abs(a - b) for a, b in zip(found, images.samples_of(image))), .01)

    def test_every_budget_gives_the_bits_of_an_untiled_run(self):
        job = ("in", stripes(70, 300), "out.pfm", "--iterations", 2, "--scales", 5)
        least = self.least_budget(*job)
        untiled = self.convert(*job, "--naive")
        for budget in least, 3 * least, 12 * least, 2 ** 30:
            self.assertEqual(self.convert(*job, "--budget", budget), untiled)
            self.assertEqual(self.stats["work_ratio"], 1)
        self.assertRegex(self.run_command(self.command(*job, "--plan")).stdout, r"Passes +20\n(.*\n)*Least budget")

    def test_a_tight_budget_takes_one_channel_at_a_time_and_moves_little(self):
        width, height = 1024, 600
        image_bytes = 16 * width * height
        budget = 2 * image_bytes
        # The channels differ, and alpha has a negative zero, whose sign the filter drops.
        rows = [[(x % 7 / 7, (x + y) % 11 / 11, y % 5 / 5, -0. if x == y else .5) for x in range(width)]
                for y in range(15)]
        job = ("in", images.tiff(rows * (height // 15), "f"), "out.tif", "--iterations", 4, "--scales", 7)
        roomy = self.convert(*job)
        self.assertEqual(self.stats["moved_bytes"], 2 * image_bytes)
        self.assertTrue(self.convert(*job, "--budget", budget) == roomy)
        self.assertLessEqual(self.stats["device_bytes"], budget)
        # Whole pixels would move about 50 images.
        self.assertLess(self.stats["moved_bytes"], 16 * image_bytes)
        self.assertEqual(self.stats["work_ratio"], 1)
        for options, channels in ((), "together"), (("--budget", budget), "one at a time"):
            self.assertRegex(self.run_command(self.command(*job, "--plan", *options)).stdout, f"Channels +{channels}")

    def test_backstall_finds_waste_only_in_the_naive_mode(self):
        self.set_calibration()
        budget = 14 << 20
        job = self.command("in", stripes(4500, 32), "out.pfm", "--iterations", 1, "--scales", 3, "--budget", "14M")
        naive = self.record(job + ["--naive"])
        tiled = (self.folder / "out.pfm").read_bytes()
        self.assertAlmostEqual(self.finding(naive, "tile-overlap")["evidence"]["work_ratio"], 1 + 2 * 2048 / 4500)
        self.assertIn("memory-held", ids(naive))
        report = self.record(job)
        self.assertFalse(CURED_BY_THE_LIBRARY & set(ids(report)), report["findings"])
        self.assertTrue(budget / 4 < report["peak_device_bytes"] <= budget)
        self.assertLessEqual(naive["peak_device_bytes"], budget)
        # With three scales, the filter's radius is smaller than the tiles' overlap.
        self.assertEqual((self.folder / "out.pfm").read_bytes(), tiled)

    def test_each_format_is_read(self):
        grey, with_alpha = images.photo(21, 18, 1), images.photo(21, 18, 4)
        colour = [[pixel[:3] for pixel in row] for row in with_alpha]
        palette = [[(x + y,) for x in range(21)] for y in range(18)]
        ramp = [[(level / 255, 0, 1) for level, in row] for row in palette]
        for data, image, tolerance in [
            (images.pfm(grey, ">"), grey, 1e-6),
            (images.png(images.quantised(with_alpha, 65535), 16), colour, 1e-5),
            (images.png(palette, 8, b"".join(bytes([level, 0, 255]) for level in range(40))), ramp, 1e-6),
            (images.tiff(colour, "f", tile=16), colour, 1e-6),
            (images.tiff(images.quantised(colour, 65535), "H", ">", separate=True), colour, 1e-5),
            (images.tiff(images.quantised(grey, 255), "B", more={262: [0]}),
             [[(1 - level,) for level, in row] for row in grey], 2e-3),
        ]:
            found = images.pfm_samples(self.convert("in", data, "out.pfm", *UNCHANGED))
            self.assert_close(found, images.samples_of(image), tolerance)

    def test_depth_and_alpha_survive_both_writers(self):
        for channels, bits in (2, 8), (4, 16):
            image = images.quantised(images.photo(9, 7, channels), 2 ** bits - 1)
            png = self.convert("in", images.png(image, bits), "out.png", *UNCHANGED)
            self.assertEqual(png[:26], images.png(image, bits)[:26])
            tiff = self.convert("in", png, "out.tif", *UNCHANGED)
            self.assertIn(images.packed("=", "B" if bits == 8 else "H", image), tiff)

    def test_damaged_and_oversized_images_leave_nothing(self):
        image = images.photo(20, 20)
        png, tiff = images.png(images.quantised(image, 255), 8), images.tiff(image, "f")
        for words, data in [
            ("is empty", b""),
            ("not a TIFF, PNG or PFM", b"GIF89a"),
            ("cut short", images.pfm(image)[:-1]),
            ("no pixels", b"PF\n0 5\n-1.0\n"),
            ("too large", b"PF\n4000000000 4000000000\n-1.0\n"),
            ("a pixel is nan", images.pfm([[(math.nan,)]])),
            ("cut short", png[:-20]),
            ("PNG: ", png[:60] + bytes(8) + png[68:]),
            ("too large", images.png([[(0,)]], 8, size=(900000, 900000))),
            ("PNG: ", images.png([[(0,)]], 8, size=(4000, 4000))),
            ("TIFF: ", tiff[:len(tiff) // 2]),
            ("TIFF: ", tiff[:20] + bytes(200) + tiff[220:]),
            ("too large", images.tiff(image, "f", more={256: [2 ** 21]})),
            ("64-bit samples", images.tiff(image, "d")),
        ]:
            with self.subTest(words):
                self.refuse(words, "in", data, "out.png")

    def test_wrong_options_are_named(self):
        self.refuse("ends in .tif", "in", b"", "out.jpg", status=2)
        self.refuse("--scales: '11'", "in", b"", "out.png", "--scales", 11, status=2)
        self.refuse("--budget: 'much'", "in", b"", "out.png", "--budget", "much", status=2)
        self.refuse("cannot understand the option --blur", "in", b"", "out.png", "--blur", status=2)
        self.refuse("cannot understand the option --s;", "in", b"", "out.png", "--s", 1, status=2)
        self.refuse("cannot understand the option --naive=no", "in", b"", "out.png", "--naive=no", status=2)
        self.refuse("cannot understand the option --naive=;", "in", b"", "out.png", "--naive=", status=2)
        self.refuse("cannot understand the option --naive=true", "in", b"", "out.png", "--naive=true", status=2)
        self.refuse("cannot understand the option -1", "in", b"", "out.png", "-1", status=2)
        self.refuse("--edge needs a value", "in", b"", "out.png", "--edge", status=2)
        self.refuse("give one input file", "in", b"", "out.png", "other", status=2)

    def test_options_may_be_abbreviated_repeated_and_empty(self):
        self.refuse("--scales: '11'", "in", b"", "out.png", "--sc=11", "--scales", 1, status=2)
        self.refuse("in is empty", "in", b"", "out.png", "--c", "-.5", "--device=", "--it", 1, "--it", 2)
        (self.folder / "-in").touch()
        done = self.run_command([BIN / self.program, "-oout.png", "--", "-in"], status=1)
        self.assert_one_line(done, "-in is empty")

    def test_an_option_takes_any_next_argument_as_its_value(self):
        for value in "--naive", "--device=", "--", "-", "", "[1,2]":
            self.refuse(f"--scales: '{value}' is not", "in", b"", "out.png", "--scales", value, status=2)

    def test_a_lone_dash_is_a_file_name(self):
        self.refuse("- is empty", "-", b"", "out.png")

    def test_help_and_version_need_no_input_but_valid_options(self):
        program = BIN / self.program
        for option in "-h", "--help", "--he":
            self.assertIn("-o, --output OUT", self.run_command([program, option]).stdout)
        self.assertRegex(self.run_command([program, "a", "b", "--version"]).stdout, r"^backstall-diffuse [\d.]+\n$")
        self.assert_one_line(self.run_command([program, "--help", "--blur"], status=2), "--blur")
        self.assert_one_line(self.run_command([program], status=2), "give one input file")

    def test_it_shows_a_bar_and_can_be_stopped(self):
        self.interrupt_at_the_bar("Diffusing", "in", stripes(400, 400), "out.png", "--iterations", 500)
