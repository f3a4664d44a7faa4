// The shim that the program loads as libcuda.so.1. It exports only the functions that Backstall hooks. It
// depends on the driver, in which the dynamic linker finds all others, even those of later versions.

#include <array>

#include "inject/linux/exports.hpp"
#include "inject/linux/shim_jumps.hpp"

#define EXPORT EXPORT_JUMP
#include "backends/cuda/shim/exports.def"

namespace {

constexpr auto kNames = std::to_array<const char*>({
#define EXPORT(name) #name,
#include "backends/cuda/shim/exports.def"
});

}  // namespace

extern "C" {
[[gnu::used]] std::array<void*, kNames.size()> backstall_targets;
}

namespace {

[[gnu::constructor]] void connect() {
  backstall_connect_cuda(kNames.data(), backstall_targets.data(), kNames.size());
}

}  // namespace
