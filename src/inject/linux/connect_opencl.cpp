// What OpenCL's shim calls. It finds the loader that the shim replaces, and puts the layers between the two.

#include "backends/opencl/launch/environment.hpp"
#include "inject/attach.hpp"
#include "inject/linux/exports.hpp"
#include "inject/linux/finalisers.hpp"
#include "inject/linux/real_library.hpp"
#include "inject/linux/real_loader.hpp"
#include "platform/library.hpp"
#include "runtime/runtime.hpp"

using namespace backstall;

void backstall_open_opencl(const void* shim) noexcept {
  inject::init_once();
  runtime::catch_all([&] {
    // A preloaded shim is in processes that may never use OpenCL, or only through a loader of their own.
    if (platform::library_containing(shim).ends_with(opencl::launch::kPreloadName)) return;
    inject::open_real_loader(shim, inject::requester_of("libOpenCL.so.1"));
  });
}

const opencl::api::Table* backstall_connect_opencl(const void* shim, const void* caller) noexcept {
  inject::init_once();
  const inject::RealLoader* loader = nullptr;
  runtime::catch_all([&] { loader = &inject::open_real_loader(shim, platform::library_containing(caller)); });
  static const opencl::api::Table* const kTop = [&]() -> const opencl::api::Table* {
    static const opencl::api::Table kNoLoader = opencl::api::table_of(platform::Library());
    if (loader == nullptr) return &kNoLoader;
    const auto* top = inject::attach(loader->functions, {inject::Way::kShim, loader->path, loader->was_open});
    return top != nullptr ? top : &loader->functions;
  }();
  return kTop;
}

void backstall_close(const char* library) noexcept {
  runtime::catch_all([&] { inject::shim_ends(library); });
}
