#!/bin/bash
# Exports a generated image through darktable 4.2's "diffuse or sharpen" module (its local contrast preset).
# darktable gets so little device memory that it must process the image in tiles.
#
#   darktable.sh small|full [LAUNCHER...]     for example: darktable.sh small backstall run --
#
# small is 1036x690 in 64 MiB, which suits PoCL. The first run takes minutes, as it compiles darktable's kernels.
# full is 8288x5520 in 4982 MiB, which needs a GPU. Both run 4 tiles, which is 1.74 times the work.
#
# The device is the first that `clinfo -l` lists. The environment may set:
#   WORK            the scratch folder; the result is $WORK/out.pfm
#   DARKTABLE_ROOT  the folder that holds usr/bin/darktable-cli, for a darktable that is not on PATH
set -euo pipefail
here=$(dirname "$0")
# shellcheck source=bench/workloads/common.sh
source "$here/common.sh"

case ${1:-} in
  small) width=1036 height=690 radius=12 center=16 iterations=2 budget_mib=64 ;;
  full) width=8288 height=5520 radius=384 center=512 iterations=10 budget_mib=4982 ;;
  *) fail "usage: darktable.sh small|full [LAUNCHER...]" ;;
esac
shift

darktable=${DARKTABLE_ROOT:+$DARKTABLE_ROOT/usr/bin/}darktable-cli
require_program "$darktable" darktable
require_program clinfo clinfo
python=$(python_with numpy python3-numpy)
darktable=$(realpath "$(command -v "$darktable")")
# The memory budget is set through settings that belong to version 4.2.
version=$("$darktable" --version | sed -n 1p) || true
[[ $version == *" 4.2."* ]] || fail "this workload needs darktable 4.2, as in Debian 12, but $darktable says" \
  "\"$version\"; set DARKTABLE_ROOT to the folder that holds usr/bin/darktable-cli of version 4.2"

work=${WORK:-${TMPDIR:-/tmp}/darktable-workload}
image=$work/in-$width.pfm
sidecar=$work/diffuse-$width.xmp
mkdir -p "$work/config" "$work/cache"
rm -f "$work/out.pfm"
# The sidecar is written last, so an interrupted attempt is repeated.
[[ -e $image && -e $sidecar ]] ||
  "$python" "$here/darktable_input.py" "$image" "$sidecar" $width $height $radius $center $iterations

export POCL_MEMORY_LIMIT=2
device_field() { clinfo --raw | sed -n "s/.*$1  *//p" | sed -n 1p; }
name=$(device_field CL_DEVICE_NAME | tr -cd '[:alnum:]' | tr '[:upper:]' '[:lower:]')
[[ -n $name ]] || fail "clinfo finds no OpenCL device; install your GPU's OpenCL driver, or pocl-opencl-icd"
total_mib=$(($(device_field CL_DEVICE_GLOBAL_MEM_SIZE) >> 20))
((total_mib >= budget_mib)) || fail "this size needs $budget_mib MiB, but the first OpenCL device has $total_mib MiB"

# darktable refuses a CPU device unless it already has settings for that device. The value of _id0 is the memory
# that darktable must leave unused.
cat > "$work/config/darktablerc" <<RC
opencl=TRUE
opencl_checksum=OFF
performance_configuration_version_completed=12
opencl_scheduling_profile=very fast GPU
opencl_tuning_mode=memory size
cldevice_v4_$name=0 0 0 16 16 128 0 0 0.01 0.0
cldevice_v4_${name}_id0=$((total_mib - budget_mib))
cldevice_v4_${name}_building=-cl-fast-relaxed-math -I${darktable%/bin/*}/share/darktable/kernels
dt_cpubenchmark=1.0
RC
exec "$@" "$darktable" "$image" "$sidecar" "$work/out.pfm" \
  --core --configdir "$work/config" --cachedir "$work/cache" -d opencl -d tiling -d perf -d memory
