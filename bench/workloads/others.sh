#!/bin/bash
# Runs a real OpenCL program from Debian on platform 0, device 0. Each takes a few seconds on PoCL once its
# kernels are cached.
#
#   others.sh ffmpeg|hashcat|clpeak|pyopencl [LAUNCHER...]
set -euo pipefail
# shellcheck source=bench/workloads/common.sh
source "$(dirname "$0")/common.sh"

usage="usage: others.sh ffmpeg|hashcat|clpeak|pyopencl [LAUNCHER...]"
(($# > 0)) || fail "$usage"
name=$1
shift
case $name in
  ffmpeg)  # Launches 360 kernels, and prints a checksum of each frame.
    require_program ffmpeg ffmpeg
    exec "$@" ffmpeg -nostdin -v error -init_hw_device opencl=ocl:0.0 -filter_hw_device ocl \
      -f lavfi -i testsrc2=s=640x360:r=30 -frames:v 30 \
      -vf format=yuv420p,hwupload,avgblur_opencl=3,unsharp_opencl,sobel_opencl,hwdownload,format=yuv420p \
      -f framemd5 - ;;
  hashcat)  # Runs its own benchmark. It loads OpenCL with dlopen.
    require_program hashcat hashcat
    exec "$@" hashcat -b -m 0 -D 1,2 --backend-ignore-cuda --force --hwmon-disable ;;
  clpeak)  # Launches 20,002 tiny kernels, and reads their events' timestamps.
    require_program clpeak clpeak
    POCL_MEMORY_LIMIT=1 exec "$@" clpeak -p 0 -d 0 --transfer-bandwidth --kernel-latency ;;
  pyopencl)  # Uploads the same bytes 30 times, and allocates temporary arrays in a loop.
    python=$(python_with pyopencl python3-pyopencl)
    PYOPENCL_CTX=0 exec "$@" "$python" -c '
import numpy as np, pyopencl as cl, pyopencl.array as array
queue = cl.CommandQueue(cl.create_some_context(False))
host = np.random.default_rng(0).random(1 << 22, dtype=np.float32)
for _ in range(30):
    a = array.to_device(queue, host)
    total = array.sum(a * a + 2 * a).get()
print(total)' ;;
  *) fail "$usage" ;;
esac
