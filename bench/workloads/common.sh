# shellcheck shell=bash
# Functions with which the workload scripts check for what they need, and say what to install.

fail() {
  echo "${0##*/}: $*" >&2
  exit 2
}

# require_program PROGRAM DEBIAN_PACKAGE
require_program() {
  command -v "$1" >/dev/null || fail "$1 was not found; install it with: apt-get install $2"
}

# python_with MODULE DEBIAN_PACKAGE: prints a Python that has the module, and NumPy, which every workload needs.
# The system's own comes first, as the python3 on PATH may not see the system's packages.
python_with() {
  local python check="import sys; from importlib.util import find_spec as f; sys.exit(not (f('$1') and f('numpy')))"
  for python in /usr/bin/python3 python3; do
    if "$python" -c "$check" 2>/dev/null; then
      echo "$python"
      return
    fi
  done
  fail "no python3 has the module $1; install it with: apt-get install $2"
}
