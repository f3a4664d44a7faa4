#include "inject/linux/real_loader.hpp"

#include <algorithm>
#include <atomic>
#include <memory>

#include "backends/opencl/tracking/unseen_calls.hpp"
#include "inject/linux/finalisers.hpp"
#include "inject/linux/real_library.hpp"
#include "platform/library.hpp"
#include "platform/linux/dynamic_linker.hpp"
#include "platform/linux/relink.hpp"

namespace backstall::inject {
namespace {

constexpr const char* kLoaderName = "libOpenCL.so.1";

// A loader that the program links under another name, so that the shim had to be preloaded in front of it.
platform::Library renamed_loader(const std::string& requester) {
  const void* own = platform::Library::already_loaded(kLoaderName).symbol("clGetPlatformIDs");
  for (const std::string& needed : platform::libraries_needed_by(requester)) {
    if (!needed.starts_with("libOpenCL")) continue;
    const platform::Library loader = platform::Library::already_loaded(needed);
    if (loader && loader.symbol("clGetPlatformIDs") != own) return platform::Library::load(needed);
  }
  return {};
}

RealLibrary loader_behind(const std::string& shim, const std::string& requester) {
  if (platform::Library renamed = renamed_loader(requester)) return {std::move(renamed)};
  RealLibrary loader =
      open_real_library(shim.substr(shim.rfind('/') + 1), requester, shim, platform::Scope::kLocal);
  if (!loader.library) loader = open_real_library(kLoaderName, requester, shim, platform::Scope::kLocal);
  if (!loader.was_open) finalise_with_shim(kLoaderName, loader.library);
  return loader;
}

// Afterwards the shim lacks what the loader lacks, and whoever opens the loader by its path gets the
// shim's functions.
void match_exports(const void* shim, const RealLoader& real, const void* loader) {
  const std::vector<platform::Export> theirs = platform::exported_functions(loader);
  std::vector<platform::Export> shared;
  std::vector<platform::Export> lacking;
  for (platform::Export& ours : platform::exported_functions(shim)) {
    if (std::ranges::count(theirs, ours.name, &platform::Export::name) > 0) {
      shared.push_back(std::move(ours));
    } else {
      lacking.push_back({std::move(ours.name), nullptr});
    }
  }
  if (shared.empty()) return;
  platform::move_exports(shim, lacking);
  platform::move_exports(loader, shared);

  const auto is_unknown = [&](const platform::Export& function) {
    return !function.name.starts_with('_') &&
           std::ranges::count(shared, function.name, &platform::Export::name) == 0;
  };
  if (std::ranges::none_of(theirs, is_unknown)) return;
  // The launcher does not use the shim for such a loader, but cannot know the loaders of the program's
  // children and plug-ins. With the loader in the global scope, the linker finds the unknown functions,
  // provided that it binds them lazily.
  platform::Library::load(real.path, platform::Scope::kGlobal);
  opencl::note_unseen_calls("the loader has functions that Backstall does not know");
}

}  // namespace

const RealLoader& open_real_loader(const void* shim, const std::string& requester) {
  // No lock, as the linker's may be held by a thread that is about to come here too. A thread that loses the
  // race may have read the loader's exports after they were moved, and drops what it read.
  static std::atomic<const RealLoader*> opened{nullptr};
  const RealLoader* known = opened;
  if (known != nullptr) return *known;
  const RealLibrary loader = loader_behind(platform::library_containing(shim), requester);
  auto real = std::make_unique<RealLoader>(RealLoader{opencl::api::table_of(loader.library),
                                                      platform::library_containing(loader.library.address()),
                                                      loader.was_open});
  if (!opened.compare_exchange_strong(known, real.get())) return *known;
  known = real.release();
  if (loader.library) match_exports(shim, *known, loader.library.address());
  return *known;
}

}  // namespace backstall::inject
