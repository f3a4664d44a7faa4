"""Array arithmetic with PyOpenCL, as a script would do it: upload 16 MiB, compute through temporary arrays, and sum.

    pyopencl_arrays.py small|full      (30 rounds, which suits PoCL, or 400)

Prints the loop's wall time, its CPU time and a hash of all the sums. Needs python3-pyopencl.
"""

import sys
from typing import Any

from loop_timer import time_loop
from required_modules import require_module

ROUNDS = {"small": 30, "full": 400}


def main() -> None:
    if len(sys.argv) != 2 or sys.argv[1] not in ROUNDS:
        sys.exit(__doc__)
    rounds = ROUNDS[sys.argv[1]]
    cl = require_module("pyopencl", "apt-get install python3-pyopencl")
    array = require_module("pyopencl.array", "apt-get install python3-pyopencl")
    np = require_module("numpy", "apt-get install python3-numpy")
    queue = cl.CommandQueue(cl.create_some_context(interactive=False))
    samples = np.random.default_rng(0).random(1 << 22, dtype=np.float32)
    sums = np.zeros(rounds, dtype=np.float32)

    def add_up(number: int) -> Any:
        samples[number] = number
        values = array.to_device(queue, samples)
        sums[number] = array.sum(values * values + 2 * values).get()
        return sums

    time_loop(queue.device.name, rounds, add_up)


if __name__ == "__main__":
    main()
