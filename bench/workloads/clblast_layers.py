"""Dense layers with CLBlast's SGEMM, as in inference: upload a batch, multiply it four times, and download it.

    clblast_layers.py small|full      (10 batches of 50x400, which suits PoCL, or 1,000 of 250x2000)

Prints the loop's wall time, its CPU time and a hash of the last batch. Needs libclblast1 and python3-pyopencl.
"""

import ctypes
import sys
from ctypes import byref, c_float, c_size_t, c_void_p
from typing import Any

from loop_timer import time_loop
from required_modules import require_module

# A batch's rows and columns, and the number of batches.
SIZES = {"small": (50, 400, 10), "full": (250, 2000, 1000)}
ROW_MAJOR = 101
NOT_TRANSPOSED = 111


def load_clblast() -> ctypes.CDLL:
    try:
        return ctypes.CDLL("libclblast.so.1")
    except OSError:
        sys.exit("CLBlast was not found; install it with: apt-get install libclblast1")


def main() -> None:
    if len(sys.argv) != 2 or sys.argv[1] not in SIZES:
        sys.exit(__doc__)
    rows, columns, batches = SIZES[sys.argv[1]]
    cl = require_module("pyopencl", "apt-get install python3-pyopencl")
    np = require_module("numpy", "apt-get install python3-numpy")
    clblast = load_clblast()
    context = cl.create_some_context(interactive=False)
    queue = cl.CommandQueue(context)
    random = np.random.default_rng(0)
    batch = random.random((rows, columns), dtype=np.float32)
    result = np.empty_like(batch)
    weights, front, back = (cl.Buffer(context, cl.mem_flags.COPY_HOST_PTR, hostbuf=contents)
                            for contents in (random.random((columns, columns), dtype=np.float32), batch, batch))

    def matrix(buffer: Any) -> tuple[c_void_p, c_size_t, c_size_t]:
        return c_void_p(buffer.int_ptr), c_size_t(0), c_size_t(columns)

    def multiply(source: Any, target: Any) -> None:
        status = clblast.CLBlastSgemm(
            ROW_MAJOR, NOT_TRANSPOSED, NOT_TRANSPOSED, c_size_t(rows), c_size_t(columns), c_size_t(columns),
            c_float(2 / columns), *matrix(source), *matrix(weights), c_float(0), *matrix(target),
            byref(c_void_p(queue.int_ptr)), None)
        if status != 0:
            sys.exit(f"CLBlastSgemm failed with status {status}")

    def infer(number: int) -> Any:
        batch[0, 0] = number
        cl.enqueue_copy(queue, front, batch)
        for _ in range(2):
            multiply(front, back)
            multiply(back, front)
        cl.enqueue_copy(queue, result, front)
        return result

    time_loop(queue.device.name, batches, infer)


if __name__ == "__main__":
    main()
