// Finds and loads the library that a shim replaces.

#pragma once

#include <optional>
#include <string>
#include <utility>

#include "platform/file.hpp"
#include "platform/injection.hpp"
#include "platform/library.hpp"
#include "platform/linux/dynamic_linker.hpp"

namespace backstall::inject {

// The module that is loading the library `name`. Call it from that library's constructor.
inline std::string requester_of(const std::string& name) {
  const std::optional<std::string> linking = platform::module_that_needs(name);
  return linking ? *linking : platform::module_in_dlopen();
}

struct RealLibrary {
  platform::Library library;  // Empty if there is none.
  bool was_open = false;
};

// The library called `name` that the module `requester` would have got in place of the file `shim`.
inline RealLibrary open_real_library(const std::string& name, const std::string& requester,
                                     const std::string& shim, platform::Scope scope) {
  for (const std::string& path : platform::library_candidates(name, requester)) {
    if (platform::same_file(path, shim) || platform::belongs_to_backstall(path)) continue;
    const bool was_open = static_cast<bool>(platform::Library::already_loaded(path));
    if (platform::Library library = platform::Library::load(path, scope))
      return {std::move(library), was_open};
  }
  return {};
}

}  // namespace backstall::inject
