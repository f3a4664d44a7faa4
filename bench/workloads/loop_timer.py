"""Times a workload's loop, and prints the line that the benchmarks read."""

import hashlib
import time
from dataclasses import dataclass
from typing import Any, Callable


@dataclass
class Loop:
    """A program that is set up. Each step returns the result so far, as an array."""

    rounds: int
    step: Callable[[], Any]

    def compiled(self) -> "Loop":
        """Runs a first step, in which a framework compiles and loads its kernels."""
        self.step()
        return self


def time_loop(device_name: str, rounds: int, body: Callable[[int], Any]) -> None:
    """Prints the wall time and CPU time of the rounds, and a hash of the array that the last one returns."""
    # The first round compiles the kernels, so it is not timed.
    result = body(0)
    wall, cpu = time.monotonic(), time.process_time()
    for number in range(rounds):
        result = body(number)
    wall, cpu = time.monotonic() - wall, time.process_time() - cpu
    print(f"{device_name}: {wall:.3f} s, CPU {cpu:.3f} s", hashlib.md5(result).hexdigest())
