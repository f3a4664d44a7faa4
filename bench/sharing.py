"""Hand-overs between OpenGL and OpenCL: the driver's own under GLX, and the fix `sharing` under EGL."""

import os

from harness import Bench, Json, show, show_at_most, show_slowdown


def hand_overs(bench: Bench, system: str, *arguments: object) -> list[str]:
    return ["env", f"EXAMPLE_GL={system}", str(bench.bin / "bench-hand-over"), *map(str, arguments)]


def native_sharing(bench: Bench) -> None:
    if not os.environ.get("DISPLAY"):
        print("  skipped, as GLX needs a display")
        return
    plain, fixed = bench.load_in_turn(hand_overs(bench, "glx", "pixels", 60, 60), bench.fixer())
    show_at_most("A pixel buffer, 60 times a second: CPU", 100 * plain["cpu_share"], 100 * fixed["cpu_share"], 3, "%")
    plain, fixed = bench.load_in_turn(hand_overs(bench, "glx", "textures", 1000, 0), bench.fixer())
    show_slowdown("Two textures in a tight loop: time", plain["each_s"], fixed["each_s"], 5)


def provided_sharing(bench: Bench) -> None:
    def measure(*arguments: object) -> Json:
        command = bench.fixer("--with", "sharing") + hand_overs(bench, "egl", *arguments)
        return bench.in_turn(lambda: bench.run(command).json())[0]

    try:
        plain = f"{1000 * bench.run(hand_overs(bench, 'egl', 'textures', 100, 0)).json()['each_s']:.3g} ms"
    except RuntimeError:
        plain = "refused"
    for what, figure, limit, unit in (
            ("untouched", 1000 * measure("textures", 2000, 0)["each_s"], 0.1, " ms"),
            ("with a kernel on both", 1000 * measure("kernel", 300, 0)["each_s"], 1.5, " ms"),
            ("the same 60 times a second: CPU", 100 * measure("kernel", 60, 60)["cpu_share"], 4, "%")):
        show(f"Two textures, {what}", plain, f"{figure:.3g}{unit}", f"<= {limit:g}{unit}", figure <= limit)
