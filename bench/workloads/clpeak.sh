#!/bin/bash
# Runs clpeak on platform 0, device 0. It launches 20,002 tiny kernels, and reads their events' timestamps.
#
#   clpeak.sh small [LAUNCHER...]
set -euo pipefail
# shellcheck source=bench/workloads/common.sh
source "$(dirname "$0")/common.sh"

[[ ${1:-} == small ]] || fail "usage: clpeak.sh small [LAUNCHER...]"
shift

require_program clpeak clpeak
POCL_MEMORY_LIMIT=1 exec "$@" clpeak -p 0 -d 0 --transfer-bandwidth --kernel-latency
