#!/bin/bash
# Runs hashcat, which loads OpenCL with dlopen, on MD5.
#
#   hashcat.sh small|full [LAUNCHER...]
#
# small is hashcat's own benchmark, which suits PoCL. full tries all 209 billion words of eight small letters, which
# needs a GPU. It prints the word that it found, and its status as JSON.
set -euo pipefail
# shellcheck source=bench/workloads/common.sh
source "$(dirname "$0")/common.sh"

# The word is the last that hashcat tries, so that every run does the same work.
hash=$(printf zzzzzzzz | md5sum | cut -d' ' -f1)
case ${1:-} in
  small) task=(--opencl-device-types "1,2" --benchmark) ;;
  full) task=(--opencl-device-types 2 --attack-mode 3 --optimized-kernel-enable --markov-disable --potfile-disable
              --restore-disable --logfile-disable --quiet --status --status-json "$hash" '?l?l?l?l?l?l?l?l') ;;
  *) fail "usage: hashcat.sh small|full [LAUNCHER...]" ;;
esac
shift

require_program hashcat hashcat
exec "$@" hashcat -m 0 --backend-ignore-cuda --force --hwmon-disable "${task[@]}"
