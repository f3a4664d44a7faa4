#include "inject/linux/finalisers.hpp"

#include <algorithm>
#include <mutex>
#include <optional>
#include <vector>

#include "inject/attach.hpp"
#include "platform/linux/dynamic_linker.hpp"
#include "platform/linux/fork_gate.hpp"
#include "platform/linux/relink.hpp"

namespace backstall::inject {
namespace {

struct DeferredLibrary {
  std::string name;
  std::vector<std::string> needs;
  std::vector<void (*)()> finalisers;
  bool shim_has_ended = false;
};

// Not per process, as a forked child has the same libraries.
struct DeferredLibraries {
  std::mutex mutex;
  std::vector<DeferredLibrary> pending;
};

DeferredLibraries& deferred_libraries() {
  static auto* const never_destroyed = new DeferredLibraries;
  return *never_destroyed;
}

// One real library may need another through its shim, as libGL needs libGLX, and must then go first.
std::optional<DeferredLibrary> take_due_library(const std::string& ended_shim) {
  const std::lock_guard lock(deferred_libraries().mutex);
  std::vector<DeferredLibrary>& pending = deferred_libraries().pending;
  for (DeferredLibrary& library : pending) library.shim_has_ended |= library.name == ended_shim;
  const auto due = std::ranges::find_if(pending, [&](const DeferredLibrary& library) {
    const auto needs_it = [&](const DeferredLibrary& other) {
      return std::ranges::count(other.needs, library.name) > 0;
    };
    return library.shim_has_ended && std::ranges::none_of(pending, needs_it);
  });
  if (due == pending.end()) return std::nullopt;
  DeferredLibrary taken = std::move(*due);
  pending.erase(due);
  return taken;
}

[[gnu::destructor]] void finalise_own_library() { shut_down(); }

}  // namespace

void finalise_with_shim(const std::string& name, const platform::Library& real) {
  const platform::NoFork no_fork;
  if (!real || !no_fork) return;
  DeferredLibrary library{name, platform::libraries_needed_by(platform::library_containing(real.address())),
                          platform::take_finalisers(real.address())};
  const std::lock_guard lock(deferred_libraries().mutex);
  deferred_libraries().pending.push_back(std::move(library));
}

void shim_ends(const std::string& name) {
  while (const std::optional<DeferredLibrary> library = take_due_library(name)) {
    for (auto* finaliser : library->finalisers) finaliser();
  }
}

}  // namespace backstall::inject
