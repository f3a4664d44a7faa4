"""The HTML report of a large recording: its size, and how long Chromium takes to open it."""

import os
import shutil
from pathlib import Path

from harness import Bench, show_at_most

ROOT = Path(__file__).resolve().parent.parent


def page(bench: Bench) -> None:
    """Each launch in the recording makes three calls, as it also sets two arguments."""
    browser = os.environ.get("CHROMIUM") or shutil.which("chromium") or ""
    if not browser:
        raise RuntimeError("there is no chromium")
    bench.run([str(ROOT / "scripts/page-tools")])
    path = bench.scratch / "report.html"
    opener = ["node", str(ROOT / "tests/page/time-to-open.js"), str(path)]
    for name, rounds, is_target in (("6,000 calls", 1, False), ("10 million calls", 3340, True)):
        bench.run(bench.recorder() + bench.load("launches", rounds, 1000, 0))
        written = bench.run(bench.backstall("report", str(bench.recording), "--format", "html", "-o", str(path)))
        [times] = bench.in_turn(lambda: bench.run(opener, CHROMIUM=browser).json())
        show_at_most(f"Page of {name}: size", None, path.stat().st_size / 1e6, 20 if is_target else None, " MB")
        show_at_most(f"Page of {name}: opening", None, times["open_s"], 2 if is_target else None, " s")
        show_at_most(f"Page of {name}: a step of zoom", None, 1000 * times["redraw_s"], None, " ms")
        show_at_most(f"Page of {name}: writing it", None, written.wall_s, None, " s")
