#include "backends/cuda/recording/modules.hpp"

#include <mutex>
#include <unordered_map>

#include "runtime/per_process.hpp"

namespace backstall::cuda::recording {
namespace {

// What a handle was loaded with, and ends with.
struct ModuleOrigin {
  const void* module = nullptr;  // For a module of a library, the library.
  CUcontext context = nullptr;
  trace::Id build = 0;
  trace::Id program = 0;
};

struct LoadedModules {
  struct Kernel {
    ModuleOrigin origin;
    std::string name;
    bool is_library_kernel = false;
    CUfunction latest_function = nullptr;  // Of a library's kernel, which has one in each context.
  };
  std::mutex mutex;
  std::unordered_map<const void*, ModuleOrigin> modules;
  std::unordered_map<const void*, Kernel> kernels;

  [[nodiscard]] ModuleOrigin origin_of(const void* module) const {
    const auto found = modules.find(module);
    return found != modules.end() ? found->second : ModuleOrigin{module};
  }
};

template <class HasEnded>
std::vector<trace::Id> forget_handles(HasEnded has_ended) {
  std::vector<trace::Id> programs;
  auto& loaded = runtime::per_process<LoadedModules>();
  const std::lock_guard lock(loaded.mutex);
  std::erase_if(loaded.modules, [&](const auto& each) {
    if (has_ended(each.second) && each.second.program != 0) programs.push_back(each.second.program);
    return has_ended(each.second);
  });
  std::erase_if(loaded.kernels, [&](const auto& each) { return has_ended(each.second.origin); });
  ++kernel_unloads;
  return programs;
}

}  // namespace

KernelIdentity identify_kernel(const Recorder& recorder, CUfunction handle) {
  auto& loaded = runtime::per_process<LoadedModules>();
  std::unique_lock lock(loaded.mutex);
  if (const auto found = loaded.kernels.find(handle); found != loaded.kernels.end())
    return {found->second.name, found->second.origin.build, found->second.is_library_kernel};
  lock.unlock();
  // The runtime, and functions that Backstall does not know, give handles too. Drivers name them from
  // CUDA 12.3.
  const char* name = nullptr;
  if (recorder.driver.cuFuncGetName(&name, handle) == CUDA_SUCCESS && name != nullptr) {
    CUmodule module = nullptr;
    if (recorder.driver.cuFuncGetModule(&module, handle) != CUDA_SUCCESS) return {name};
    lock.lock();
    return {name, loaded.origin_of(module).build};
  }
  if (recorder.driver.cuKernelGetName(&name, reinterpret_cast<CUkernel>(handle)) == CUDA_SUCCESS &&
      name != nullptr)
    return {name, 0, true};
  return {"unnamed kernel"};
}

void note_module(const void* module, CUcontext context, LoadedProgram program) {
  auto& loaded = runtime::per_process<LoadedModules>();
  const std::lock_guard lock(loaded.mutex);
  loaded.modules[module] = {module, context, program.build, program.program};
}

void note_module_of_library(CUmodule module, CUlibrary library, CUcontext context) {
  auto& loaded = runtime::per_process<LoadedModules>();
  const std::lock_guard lock(loaded.mutex);
  const ModuleOrigin origin{library, context, loaded.origin_of(library).build};
  loaded.modules[module] = origin;
}

void note_kernel_handle(const void* handle, const void* module, const char* name, bool is_library_kernel) {
  auto& loaded = runtime::per_process<LoadedModules>();
  const std::lock_guard lock(loaded.mutex);
  const auto [entry, is_new] = loaded.kernels.try_emplace(handle);
  // The kernel that had this handle was unloaded unseen.
  if (!is_new && entry->second.name != name) ++kernel_unloads;
  entry->second = {loaded.origin_of(module), name, is_library_kernel};
}

void note_function_of_kernel(CUfunction function, CUkernel kernel, CUcontext context) {
  auto& loaded = runtime::per_process<LoadedModules>();
  const std::lock_guard lock(loaded.mutex);
  const auto found = loaded.kernels.find(kernel);
  if (found == loaded.kernels.end()) return;
  found->second.latest_function = function;
  const ModuleOrigin origin = found->second.origin;
  loaded.kernels[function] = {{origin.module, context, origin.build}, found->second.name};
}

CUfunction known_function_of_kernel(CUkernel kernel, CUcontext context) {
  auto& loaded = runtime::per_process<LoadedModules>();
  const std::lock_guard lock(loaded.mutex);
  const auto found = loaded.kernels.find(kernel);
  if (found == loaded.kernels.end()) return nullptr;
  const auto function = loaded.kernels.find(found->second.latest_function);
  const bool is_known = function != loaded.kernels.end() && function->second.origin.context == context;
  return is_known ? found->second.latest_function : nullptr;
}

bool needs_compiling(const void* handle) {
  auto& loaded = runtime::per_process<LoadedModules>();
  const std::lock_guard lock(loaded.mutex);
  const auto kernel = loaded.kernels.find(handle);
  const ModuleOrigin origin =
      kernel != loaded.kernels.end() ? kernel->second.origin : loaded.origin_of(handle);
  return origin.build != 0 && loaded.origin_of(origin.module).context == nullptr;
}

std::vector<trace::Id> forget_module(const void* module) {
  return forget_handles([&](const ModuleOrigin& origin) { return origin.module == module; });
}

std::vector<trace::Id> forget_modules_of(CUcontext context) {
  return forget_handles([&](const ModuleOrigin& origin) { return origin.context == context; });
}

}  // namespace backstall::cuda::recording
