"""Fuzzes each parser with libFuzzer: briefly and from a fixed seed, or with --seconds for that long."""

import argparse
import os
import re
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from fuzz.seeds import seeds
from support import TESTS, own_home

# For the brief run: about a second each, and a few for those that go on to every report.
RUNS = {"container": 50, "records": 50, "old-records": 50, "manifest": 200, "functions": 200,
        "import": 100, "channels": 1000, "image": 3000,
        "volume": 3000, "small": 3000}
# An image's pixels are reserved before they are read, and take no memory until then.
FLAGS = ["-timeout=30", "-rss_limit_mb=1024", "-malloc_limit_mb=16384", "-print_funcs=0", "-len_control=100"]
KEPT = TESTS / "fuzz-corpus"


def fuzz(parser, inputs, seconds):
    """Says how it went, and gives whether the parser stood it."""
    corpus = KEPT / parser
    corpus.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as start:
        for number, content in enumerate(inputs):
            (Path(start) / str(number)).write_bytes(content)
        extent = [f"-max_total_time={seconds}", str(corpus)] if seconds else [f"-runs={RUNS[parser]}", "-seed=1"]
        done = subprocess.run([TESTS / "fuzz-parsers", *FLAGS, f"-artifact_prefix={KEPT}/{parser}-", *extent, start],
                              env=os.environ | {"FUZZ_PARSER": parser, "UBSAN_OPTIONS": "print_stacktrace=1",
                                                "ASAN_OPTIONS": "quarantine_size_mb=32"},
                              capture_output=True, text=True, errors="replace")
    ending = re.search(r"#(\d+)\s+DONE +cov: (\d+)", done.stderr)
    if done.returncode == 0 and ending:
        print(f"{parser}: {ending[1]} inputs reached {ending[2]} edges", flush=True)
        return True
    print(f"{parser} FAILED:", *[line for line in done.stderr.splitlines() if line[:1] != "#"], sep="\n", flush=True)
    return False


def main():
    options = argparse.ArgumentParser(description=__doc__)
    options.add_argument("parsers", nargs="*", help=f"some of {', '.join(RUNS)}; all by default")
    options.add_argument("--seconds", type=int, help=f"for each parser; the corpus is kept in {KEPT}")
    options.add_argument("--recording", type=Path, action="append", default=[], help="one more to start from")
    arguments = options.parse_args()
    inputs = seeds(arguments.recording)
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        stood = list(pool.map(lambda parser: fuzz(parser, inputs[parser], arguments.seconds),
                              arguments.parsers or RUNS))
    return 0 if all(stood) else 1


if __name__ == "__main__":
    with own_home():
        sys.exit(main())
