#!/bin/bash
# Runs openmm_fluid.cpp, and builds it first if need be.
#
#   openmm.sh small|large [LAUNCHER...]
#
# small is 8,000 steps of 21,952 atoms, and large is 2,500 steps of 216,000. Both need a GPU. The environment may set:
#   WORK         the scratch folder, in which the program is built
#   OPENMM_ROOT  the folder that holds OpenMM's include and lib, such as a conda environment, for an OpenMM that is
#                not Debian's. If it holds bin/openmm_fluid, that program is used, and nothing is built.
set -euo pipefail
# shellcheck source=bench/workloads/common.sh
source "$(dirname "$0")/common.sh"

case ${1:-} in
  small) side=28 steps=8000 ;;
  large) side=60 steps=2500 ;;
  *) fail "usage: openmm.sh small|large [LAUNCHER...]" ;;
esac
shift

root=${OPENMM_ROOT:-/usr}
plugin=$(compgen -G "$root/lib/plugins/libOpenMMOpenCL.so" ||
  compgen -G "$root/lib/*/openmm/plugins/libOpenMMOpenCL.so") ||
  fail "OpenMM's OpenCL plugin is not in $root; install it with: apt-get install libopenmm-dev libopenmm-plugins"

program=$root/bin/openmm_fluid
if [[ ! -x $program ]]; then
  source_file=$(dirname "$0")/openmm_fluid.cpp
  program=${WORK:-${TMPDIR:-/tmp}/openmm-workload}/openmm_fluid
  mkdir -p "${program%/*}"
  [[ -e $root/include/OpenMM.h ]] ||
    fail "OpenMM's headers are not in $root; install them with: apt-get install libopenmm-dev"
  # conda's OpenMM needs conda's own libstdc++, which may be newer than the compiler's.
  [[ $program -nt $source_file ]] ||
    c++ -std=c++17 -O2 "$source_file" -o "$program" -I"$root/include" -L"$root/lib" -lOpenMM \
      -Wl,-rpath,"$root/lib" -Wl,--allow-shlib-undefined
fi
exec "$@" "$program" "$(dirname "$plugin")" $side $steps
