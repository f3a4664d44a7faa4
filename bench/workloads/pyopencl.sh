#!/bin/bash
# Runs pyopencl_arrays.py on platform 0, with a Python that has PyOpenCL.
#
#   pyopencl.sh small|full [LAUNCHER...]
set -euo pipefail
# shellcheck source=bench/workloads/common.sh
source "$(dirname "$0")/common.sh"

(($# > 0)) || fail "usage: pyopencl.sh small|full [LAUNCHER...]"
python=$(python_with pyopencl python3-pyopencl)
PYOPENCL_CTX=0 exec "${@:2}" "$python" "$(dirname "$0")/pyopencl_arrays.py" "$1"
