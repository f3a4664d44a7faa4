#!/bin/bash
# Sends a generated video through three of ffmpeg's OpenCL filters, on platform 0, device 0.
#
#   ffmpeg.sh small|full [LAUNCHER...]
#
# small is 30 frames of 640x360, which suits PoCL. full is 400 frames of 1920x1080.
# ffmpeg prints a checksum of all frames, and its own times from after it has opened the device.
set -euo pipefail
# shellcheck source=bench/workloads/common.sh
source "$(dirname "$0")/common.sh"

case ${1:-} in
  small) size=640x360 frames=30 ;;
  full) size=1920x1080 frames=400 ;;
  *) fail "usage: ffmpeg.sh small|full [LAUNCHER...]" ;;
esac
shift

require_program ffmpeg ffmpeg
# Adler-32 is cheap, whereas MD5 would take longer than the filters do.
exec "$@" ffmpeg -nostdin -hide_banner -nostats -benchmark -init_hw_device opencl=ocl:0.0 -filter_hw_device ocl \
  -f lavfi -i testsrc2=s=$size:r=30 -frames:v $frames \
  -vf format=yuv420p,hwupload,avgblur_opencl=3,unsharp_opencl,sobel_opencl,hwdownload,format=yuv420p \
  -f hash -hash adler32 -
