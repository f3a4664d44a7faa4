"""How fast a long log is read, beside a program that only counts its lines."""

from pathlib import Path

from harness import Bench, Json, show, show_at_most

SAMPLE = Path(__file__).resolve().parent.parent / "tests/fixtures/imports/tiles-4.2.log"
SIZE = 100_000_000


def long_log(memory_lines: int) -> str:
    """A darktable log of many exports, in which each line about memory is repeated `memory_lines` times."""
    lines = [line.partition(" ") for line in SAMPLE.read_text().splitlines(keepends=True)]
    parts: list[str] = []
    size = 0
    while size < SIZE:
        start = 10 * len(parts)
        parts.append("".join(f"{start + float(time):.6f} {rest}" * (memory_lines if "memory" in rest else 1)
                             for time, _, rest in lines))
        size += len(parts[-1])
    return "".join(parts)


def imports(bench: Bench) -> None:
    path = bench.scratch / "long.log"

    def timed(*command: str) -> Json:
        finished = bench.run([*command, str(path)])
        return {"wall_s": finished.wall_s, "cpu_s": finished.cpu_s}

    for what, memory_lines, encoding in (("filters and tiles", 1, "utf-8"), ("mostly memory", 150, "utf-8"),
                                         ("mostly memory, as UTF-16", 150, "utf-16")):
        path.write_text(long_log(memory_lines), encoding)
        counting, reading = bench.in_turn(lambda: timed("wc", "-l"), lambda: timed(*bench.backstall("report")))
        show_at_most(f"100 MB of log: {what}", counting["wall_s"], reading["wall_s"], 3, " s")
        show("  CPU time", f"{counting['cpu_s']:.3g} s", f"{reading['cpu_s']:.3g} s")
    path.unlink()
