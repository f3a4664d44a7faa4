"""darktable's logs in the layouts of each version, and as they reach a forum or a mailing list."""

import json
import re
import textwrap

import test_imports
from support import ids


def took(end, seconds, name, on="CPU", pipe="export", cpu=0.1):
    place = on.split()[0]
    return (f"{end:11.4f} [dev_pixelpipe] took {seconds:.3f} secs ({cpu:.3f} CPU) [{pipe}] processed `{name}' on {on}, "
            f"blended on {place}\n")


def columns(time, title, name="", said="", device="CL0", pipe="export", region="(0/0)  6000x4000"):
    return f"{time:11.4f} {title:25} {device:3} {f'[{pipe}]':16} {name:22} 3000 {region:>22} sc=1.000; {said}\n"


def aborts(time, name):
    return columns(time, "pipe aborts", name, "couldn't run module on GPU, falling back to CPU")


def tile(time, column, x, width, title="  tile cl_ptp"):
    return columns(time, title, "atrous", f"tile ({column},0)", pipe="Tfull HQ", region=f"({x + 70}/30) {width}x4000")


TILED = (columns(1, "default *tiled* cl_ptp", "atrous", "3x1 tiles, pinned, size=2600x3000, overlap=500",
                 pipe="full HQ", region="(70/30) 6000x4000")
         + tile(1, 0, 0, 3600) + tile(3, 1, 2600, 3400) + tile(5, 2, 5200, 800, "  tile cl_ptp skipped")
         + took(5, 4, "atrous", "GPU with tiling", "full"))
FAILED = (took(2, 1, "exposure", "GPU")
          + columns(2.1, "Error: process", "nlmeans", "device=0 (testgpu), CL_OUT_OF_RESOURCES")
          + aborts(2.1, "nlmeans") + took(5, 3, "nlmeans") + took(9, 4, "dither"))


class LogCase(test_imports.ImportCase):
    def log(self, text):
        return self.read(self.save(text))

    def filters(self, report):
        return {each["name"]: (each["count"], each["wall_s"], each["on_gpu"]) for each in report["imported"]["filters"]}

    def fallback(self, text):
        (fallback,) = self.log(text)["imported"]["fallbacks"]
        return fallback

    def quoted(self, text):
        return self.evidence(self.log(text), "failed-call")["log_lines"].splitlines()


class Threads(LogCase):
    def assert_same(self, text, clean):
        report, expected = self.log(text), self.log(clean)
        self.assertEqual(self.filters(report), self.filters(expected))
        self.assertEqual([report["wall_s"], report["warnings"], [each["title"] for each in report["findings"]]],
                         [expected["wall_s"], [], [each["title"] for each in expected["findings"]]])

    def test_a_quoted_line_counts_once(self):
        lines = FAILED.splitlines(keepends=True)
        for text in (FAILED + "> " + lines[3], FAILED + "Why this?\n" + lines[2] + lines[3],
                     "This one:\n" + lines[4] + "\nYou wrote:\n" + textwrap.indent(FAILED, "> "),
                     FAILED + "\nAgain:\n" + FAILED, FAILED + "Look at\n" + lines[4][12:].replace("`", "'")):
            with self.subTest(text):
                self.assert_same(text, FAILED)

    def test_a_filter_that_takes_as_long_again_counts_twice(self):
        report = self.log(took(2, 1, "dither") + "And then:\n" + took(4, 1, "dither"))
        self.assertEqual(self.filters(report), {"dither": (2, 2, False)})

    def test_prose_is_no_fallback(self):
        for prose in ("Since 5.0 [Linux] it keeps falling back to CPU.", "[solved] Is it falling back to cpu?",
                      "I saw [opencl_pixelpipe] say something like falling back to cpu path once."):
            self.assert_same(took(20, 1, "dither") + prose + "\n", took(20, 1, "dither"))

    def test_wrapped_lines_are_read(self):
        for clean in (FAILED, TILED, test_imports.fixture("tiles-4.2.log")):
            for width in (60, 66, 72, 78, 80):
                with self.subTest(width=width):
                    pieces = [piece for line in clean.splitlines() for piece in textwrap.wrap(line, width)]
                    self.assert_same("".join(f"> {piece}\n" for piece in pieces), clean)

    def test_a_line_that_cannot_be_put_together_is_warned_of(self):
        report = self.log(took(2, 1, "dither").replace(" processed", "\n\nprocessed"))
        self.assert_says(report["warnings"], "Line 1 looks like a filter's time")


class Fallbacks(LogCase):
    def test_the_cause_is_the_error_that_the_filter_returned(self):
        unrelated = ("1.2000 [opencl alloc_device] could not alloc img buffer on device 0: CL_INVALID_IMAGE_SIZE\n"
                     "2.0900 [opencl copy] could not allocate oversize buffer on device 0: CL_SUCCESS\n"
                     + columns(2.1, "Error: process", "bloom", "device=1 (other), CL_OUT_OF_RESOURCES", pipe="preview"))
        self.assertEqual(self.quoted(unrelated + FAILED), [line.strip() for line in FAILED.splitlines()[1:3]])
        start = columns(2, "pipe starting", said="'failed shot.raw' ID=1")
        self.assertEqual(len(self.quoted(unrelated + start + aborts(2.1, "nlmeans"))), 1)

    def test_a_title_in_brackets(self):
        region = "(   0/   0) 600x400 scale=1.0000"
        fallback = self.fallback(f"2.0000 [pixelpipe_process_CL]  [full]  bloom  {region} --> {region} couldn't run "
                                 "module on GPU, falling back to CPU\n" + took(4, 2, "bloom", pipe="full"))
        self.assertEqual((fallback["filter"], fallback["cpu_path_s"]), ("bloom", 2))

    def test_a_restart_takes_the_whole_pipeline_to_the_cpu(self):
        error = "1.0000 [opencl_events_flush] execution of 'blur' failed: -5\n"
        for restart in (columns(3, "pipe restarting on CPU", said="ID=1"),
                        "3.0000 [opencl] frequent opencl errors encountered; disabling opencl for this session!\n"
                        "3.0000 [pixelpipe_process] [export] falling back to cpu path\n"):
            text = error + restart + took(4, 1, "exposure") + took(6, 2, "bloom") + took(9, 1, "exposure")
            self.assertEqual([self.fallback(text)[key] for key in ("filter", "count", "cpu_path_s")], [None, 1, 3])
            self.assertEqual(self.quoted(text)[0], error.strip())

    def test_a_fallback_that_is_told_twice_counts_once(self):
        text = ("2.0000 OpenCL demosaic falling back to cpu because of overtiling, valid_rows=6\n"
                + aborts(2, "demosaic") + took(4, 2, "demosaic"))
        self.assertEqual([self.fallback(text)[key] for key in ("filter", "count", "cpu_path_s")], ["demosaic", 1, 2])
        self.assertIn("overtiling", self.quoted(text)[0])

    def test_a_choice_of_the_cpu_is_no_failure(self):
        report = self.log("1.0000 [dt_dev_pixelpipetiling_cl] [export] estimates cpu advantage in `bloom', (dev=0)\n"
                          + took(3, 2, "bloom"))
        self.assertEqual(ids(report), [])
        self.assert_says(report["notes"], "chose the CPU for bloom")

    def test_the_page_marks_the_filter(self):
        spinning = took(2, 1, "dither") + took(5, 3, "atrous", "GPU", cpu=3) + took(6, 1, "dither")
        tiled = took(0.5, 0.5, "dither") + TILED.replace("3600x", "5600x")
        for log, seconds in ((FAILED, [1.1, 4]), (spinning, [1, 4]), (tiled, [1, 5])):
            self.text(self.save(log), "--format", "html", "-o", self.folder / "page.html")
            (moments,) = re.findall(r'"moments": ?(\[[^]]*\])', (self.folder / "page.html").read_text())
            self.assertEqual([each / 1e9 for each in json.loads(moments)], seconds)


class Versions(LogCase):
    def test_tiles_in_columns(self):
        summary, *_, end = TILED.splitlines(keepends=True)
        for text, estimated in ((TILED, False), (summary + end, True),
                                (summary.replace(", overlap=500", "") + end, True)):
            report = self.log(text)
            (tiling,) = report["imported"]["tilings"]
            self.assertEqual((tiling["filter"], tiling["wall_s"]), ("atrous", 4))
            self.assertEqual((tiling["tiles"], tiling["tiles_estimated"]), (2, estimated))
            self.assertAlmostEqual(tiling["work_ratio"], 7 / 6, places=2)

    def test_square_tiles_do_not_tell_their_overlap(self):
        report = self.log(columns(1, "process *tiled* ptp", "atrous", "3x1 tiles, size=2600x2600"))
        self.assertEqual(report["imported"]["tilings"][0]["work_ratio"], None)

    def test_the_bands_of_demosaic(self):
        report = self.log(columns(1, "process", "demosaic")
                          + "1.0001 OpenCL:0 tiled direct bayer demosaic RCD. tiles=2 tileheight=2400 overlap=100\n"
                          "1.0002 tile=000/002, group=00000 first=00000 last=02300 rows=2300\n"
                          "1.5000 tile=001/002, group=02200 first=02100 last=04000 rows=1900\n"
                          + took(2, 1, "demosaic", "GPU"))
        (tiling,) = report["imported"]["tilings"]
        self.assertEqual([tiling[key] for key in ("filter", "tiles", "work_ratio", "wall_s")], ["demosaic", 2, 1.05, 1])

    def test_memory_in_megabytes(self):
        report = self.log("1.0000 [opencl memory] device 'GPU: 1' id=0: 10,5MB in use, 8,0MB available GPU mem\n"
                          "1.0000 [opencl memory] Warning, device 'GPU: 1' id=0 used more GPU memory than available\n")
        self.assertEqual((report["peak_device_bytes"], report["warnings"]), (10.5 * 2**20, []))

    def test_the_darkroom_total(self):
        report = self.log("2.0000 [dev_process_image] pixel pipeline took 1.000 secs (3.000 CPU) processing `a.raw'\n")
        self.assertEqual(report["cpu_s"], 3)

    def test_each_device_is_named_once(self):
        report = self.log("[dt_opencl_device_init]\n   DEVICE: 0: 'Test GPU 1'\n   DEVICE: 1: 'Test GPU 1 Ti'\n"
                          "   DEVICE: 2: 'Small'\n   *** insufficient global memory (256MB) ***\n"
                          "1.0000 [dt_opencl_check_tuning] use 9MB on device `Maker Test GPU 1' id=0\n"
                          + columns(2, "pipe starting", said="'a.raw' ID=1, makertestgpu1 using 9MB"))
        self.assertEqual(report["imported"]["devices"], ["Test GPU 1", "Test GPU 1 Ti"])
        self.assert_says(report["notes"], "does not use Small: insufficient global memory")

    def test_a_log_of_the_pipeline_alone(self):
        report = self.log(columns(1, "pipe starting") + columns(1, "process", "exposure")
                          + columns(1.2, "process", "bloom", device="CPU", pipe="preview")
                          + columns(1.5, "process", "nlmeans") + aborts(1.6, "nlmeans")
                          + columns(1.6, "process", "nlmeans", device="CPU") + columns(4, "pipe finished"))
        self.assertEqual(self.filters(report), {"exposure": (1, 0.5, True), "nlmeans": (1, 2.5, False)})
        self.assertEqual((report["cpu_s"], report["imported"]["fallbacks"][0]["cpu_path_s"]), (None, 2.5))
        self.assert_says(report["notes"], "-d perf prints both")
        self.assert_says(report["notes"], "does not say when bloom [preview] ended")

    def test_a_log_without_times_does_not_blame_the_host(self):
        text = self.text(self.save("0.1000 [opencl_init] found 1 device\n" + aborts(9, "bloom")))
        self.assertIn("holds no times from which to tell", text)

    def test_flags_that_were_given_are_not_advised(self):
        def advised(text):
            return re.findall(r"-d (\w+)", json.dumps(self.log(text)["notes"]))

        start = columns(1, "pipe starting")
        self.assertEqual(advised(start), ["perf", "opencl", "memory"])
        self.assertEqual(advised("0.0001 [dt starting]\n darktable -d common\n" + start), ["perf", "memory"])
        self.assertEqual(advised("$ darktable -d perf -d opencl -d memory\n" + start), [])
        self.assertEqual(advised("0.1000 [dev] took 0.1 secs (0.1 CPU) to load the image.\n"
                                 "0.2000 [opencl_init] found 1 device\n" + start), ["memory"])
