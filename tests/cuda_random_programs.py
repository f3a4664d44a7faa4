"""Runs seeded random CUDA programs plain, recorded and with each fix forced on, and compares what they print.

It uses NVIDIA's driver if that has a device, and otherwise the test libcuda.
"""

import os
import subprocess
import sys

from cuda_support import CUDA_FIXES, DRIVER_FOLDER
from random_programs import Programs, main
from support import BACKSTALL, TESTS, own_home

CUDA = Programs([str(TESTS / "cuda-random-program"), "random_programs"], CUDA_FIXES,
                {"with the fixes left to decide": [BACKSTALL, "fix", "--"]})
SWITCHES = "devices=2,pageable_mb_per_s=4000"


def has_a_gpu():
    probe = "import ctypes; exit(ctypes.CDLL('libcuda.so.1').cuInit(0))"
    return subprocess.run([sys.executable, "-c", probe], capture_output=True).returncode == 0


if __name__ == "__main__":
    with own_home():
        if not has_a_gpu():
            os.environ |= {"LD_LIBRARY_PATH": str(DRIVER_FOLDER), "TEST_CUDA": SWITCHES}
        sys.exit(main(CUDA, __doc__))
