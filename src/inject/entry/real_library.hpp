#pragma once

#include <string>

#include "inject/settings.hpp"
#include "os/library.hpp"

namespace backstall::inject {

struct RealLibrary {
  os::Library library;  // Empty if there is none.
  bool was_open = false;
};

// The library called `name` that the module `requester` would have got in place of the file `stand_in`.
inline RealLibrary open_real_library(const std::string& name, const std::string& requester,
                                     const std::string& stand_in, os::Scope scope) {
  for (const std::string& path : os::library_candidates(name, requester)) {
    if (os::same_file(path, stand_in) || is_in_backstalls_folder(path)) continue;
    const bool was_open = static_cast<bool>(os::Library::already_loaded(path));
    if (os::Library library = os::Library::load(path, scope)) return {std::move(library), was_open};
  }
  return {};
}

}  // namespace backstall::inject
