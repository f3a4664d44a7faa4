"""Benchmarks of `waits` and of the recorder on OpenGL, under EGL."""

from harness import Bench, show, show_at_most, show_ratio, show_slowdown


def opengl(bench: Bench) -> None:
    def load(*arguments: object) -> list[str]:
        return [str(bench.bin / "bench-gl"), *map(str, arguments)]

    renderer = bench.run(load("describe")).json()
    show("OpenGL's renderer", "", renderer["name"])
    for way, name, has_target in (("finish", "glFinish", True), ("fence", "glClientWaitSync", False),
                                  ("read", "A read-back", False)):
        plain, fixed = bench.load_in_turn(load(way, 40, round(14 * renderer["steps_per_ms"])), bench.fixer())
        show_at_most(f"{name} on a 14 ms dispatch: CPU", 100 * plain["cpu_share"], 100 * fixed["cpu_share"],
                     3 if has_target else None, "%")
        show_slowdown(f"{name} on a 14 ms dispatch: time", plain["each_s"], fixed["each_s"], 1 if has_target else None)
    plain, recorded = bench.load_in_turn(load("dispatches", 60, 1000), bench.recorder())
    ratio = recorded["each_s"] / plain["each_s"]
    show("Recording 1,000 small dispatches", f"{plain['each_s'] * 1000:.3g} ms", f"{ratio:.2f}x", "<= 1.25x",
         ratio <= 1.25)


def read_pixels(bench: Bench) -> None:
    """On llvmpipe such a call is so cheap that the recorder's cost for each call shows in full."""
    rounds = 40
    load = [str(bench.bin / "bench-gl"), "pixels", str(rounds), "65536"]
    plain, recorded = (rounds * each["each_s"] * each["cpu_share"]
                       for each in bench.load_in_turn(load, bench.recorder()))
    show_ratio("One-pixel glReadPixels, recorded: CPU time", plain, recorded, 1.5)
