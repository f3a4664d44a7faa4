"""Makes pages from real recordings, and lets the tests in page/ use them in Chromium and Firefox."""

import os
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import schemas
from support import BACKSTALL, Case, example, needs, scenario

ROOT = Path(__file__).resolve().parent.parent
IMPORTS = ROOT / "tests/fixtures/imports"
# The tests in page/recordings.test.js look for these.
MARKUP = "</script><img src=x onerror=alert(1)><!--<script>/*DATA*/ &amp; \x1b[2J \u202e"
THREAD_NAME = "<b>\x1b]0;x\x07</b>"
MANY_FRAMES = """
from ctypes import CDLL, c_void_p
sdl = CDLL("libSDL2-2.0.so.0")
sdl.SDL_CreateWindow.restype = c_void_p
assert sdl.SDL_Init(0x20) == 0
window = c_void_p(sdl.SDL_CreateWindow(b"test", 0, 0, 16, 16, 2))
sdl.SDL_GL_CreateContext(window)
for _ in range(1800):
    sdl.SDL_GL_SwapWindow(window)
"""
BROWSERS = {"CHROMIUM": ["chromium", "google-chrome"], "FIREFOX": ["firefox-esr", "firefox"]}


def browser(variable):
    """A snap has a /tmp of its own, and would not find the pages. Ubuntu starts its snaps from scripts."""
    paths = map(shutil.which, filter(None, [os.environ.get(variable), *BROWSERS[variable]]))
    return next((path for path in paths if path and not path.startswith("/snap/")
                 and b"/snap/bin/" not in Path(path).read_bytes()[:4096]), None)


class Page(Case):
    def write_page(self, name, *files):
        self.run_command([BACKSTALL, "report", *files, "--format", "html", "-o", f"{name}.html"])

    def make_page(self, name, command, *options):
        self.recording = self.folder / f"{name}.bst"
        schemas.validate(self.record(command, *options))
        self.write_page(name, self.recording.name)

    def check_in_browsers(self):
        if not any(map(browser, BROWSERS)):
            self.skipTest("there is no browser; name one that is no snap in CHROMIUM or FIREFOX")
        # The user's settings for npm say how to reach the registry. Its cache is in the test's own home.
        settings = os.environ.get("NPM_CONFIG_USERCONFIG", os.path.expanduser("~/.npmrc"))
        self.environment |= {"NPM_CONFIG_USERCONFIG": settings, "npm_config_cache": self.environment["HOME"] + "/.npm"}
        self.run_command([str(ROOT / "scripts/page-tools")])

        def run_suites(variable):
            chosen = dict.fromkeys(BROWSERS, "") | {variable: browser(variable), "PAGES": str(self.folder)}
            return [subprocess.run(["node", suite], text=True, capture_output=True, env=self.environment | chosen,
                                   timeout=300) for suite in sorted(ROOT.glob("tests/page/*.test.js"))]

        with ThreadPoolExecutor() as pool:
            runs = {variable: pool.submit(run_suites, variable) for variable in BROWSERS if browser(variable)}
        for variable in BROWSERS:
            with self.subTest(variable):
                if variable not in runs:
                    self.skipTest(f"name a browser that is no snap in {variable}")
                failed = [done.stdout + done.stderr for done in runs[variable].result() if done.returncode != 0]
                if failed:
                    self.fail("\n".join(failed))

    @needs("BACKSTALL_GL_SHARING")
    def test_recordings(self):
        self.set_calibration()
        self.make_page("tiles", scenario("tiles", "image", 3, 2, 40, 1, 6))
        self.make_page("large", scenario("launches", 100000, 0))
        self.make_page("empty", ["true", "two words", "it's", "", "--plain=1"])
        self.use_driver("gpu")
        self.make_page("sleeps", scenario("waits_by", "finish"))
        self.make_page("ranges", scenario("phases"))
        self.use_driver("gpu,no-times")
        self.make_page("untimed", scenario("phases"))
        self.use_driver("gpu,spin")
        self.make_page("spins", scenario("waits_by", "finish"))
        self.write_page("part", "tiles.bst", "--from", "1ms")
        self.write_page("merged", "empty.bst", "spins.bst")

        self.start_display()
        self.environment |= {"EXAMPLE_GL": "glx", "LIBGL_ALWAYS_SOFTWARE": "1"}
        self.use_library("libpocl.so.2")
        # Compiling would make the first frame most of the run, unless the caches have the result.
        self.run_command([BACKSTALL, "fix", "--with", "sharing", "--", *example("pixel-buffer"), "1", "64", "48"])
        self.make_page("frames", example("pixel-buffer") + ["20", "64", "48"], "--with", "sharing")
        self.assertRegex(self.last.stderr, r"\nFrames +20 frames at [\d.]+ a second: median")
        self.make_page("many-frames", [sys.executable, "-c", MANY_FRAMES])
        self.write_page("cycle", IMPORTS / "streams.csv")
        self.write_page("window", IMPORTS / "window.json")
        self.write_page("log", IMPORTS / "tiles-4.2.log")

        program = self.folder / "<i>\x1b[31m"
        program.symlink_to(scenario()[0])
        self.make_page("markup", [str(program), "says_everywhere", THREAD_NAME, MARKUP])
        report = self.last.stderr[self.last.stderr.index("Backstall:"):]
        self.assertIn("<i>\\x1b[31m", report)
        self.recording.rename(self.folder / "\x1b[1m.bst")
        for words in (["report"], ["report", "--format", "json"], ["diff"]):
            report += self.run_command([BACKSTALL, *words, "empty.bst", "\x1b[1m.bst"]).stdout
        self.assertNotRegex(report, "[\x1b\x07\u202e]")
        self.check_in_browsers()
