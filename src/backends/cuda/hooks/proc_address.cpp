#include "backends/cuda/hooks/proc_address.hpp"

#include <cstdint>
#include <unordered_map>

#include "backends/cuda/api/cuda.hpp"

namespace backstall::cuda {
namespace {

// It is never destroyed, as the runtime may start in an exit handler.
std::unordered_map<void*, void*>& replacements() {
  static auto* const never_destroyed = new std::unordered_map<void*, void*>;
  return *never_destroyed;
}

template <class... More>
struct GetProcAddress {
  static inline CUresult (*real)(const char*, void**, int, std::uint64_t, More...) = nullptr;

  static CUresult call(const char* name, void** function, int version, std::uint64_t flags, More... more) {
    const CUresult result = real(name, function, version, flags, more...);
    if (result != CUDA_SUCCESS || function == nullptr) return result;
    if (const auto found = replacements().find(*function); found != replacements().end())
      *function = found->second;
    return result;
  }

  static void* hook(void* address) {
    real = reinterpret_cast<decltype(real)>(address);
    return reinterpret_cast<void*>(call);
  }
};

}  // namespace

void* proc_address_hook(std::string_view exported_name, void* real) {
  if (exported_name == "cuGetProcAddress") return GetProcAddress<>::hook(real);
  return exported_name == "cuGetProcAddress_v2" ? GetProcAddress<int*>::hook(real) : nullptr;
}

void replace_proc_address(void* real, void* replacement) { replacements().emplace(real, replacement); }

}  // namespace backstall::cuda
