#!/bin/bash
# Runs opencv_sharpen.py with a Python that has OpenCV.
#
#   opencv.sh video|photo [LAUNCHER...]
set -euo pipefail
# shellcheck source=bench/workloads/common.sh
source "$(dirname "$0")/common.sh"

(($# > 0)) || fail "usage: opencv.sh video|photo [LAUNCHER...]"
python=$(python_with cv2 python3-opencv)
exec "${@:2}" "$python" "$(dirname "$0")/opencv_sharpen.py" "$1"
