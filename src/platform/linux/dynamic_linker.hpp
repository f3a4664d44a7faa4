// Questions to glibc's dynamic linker: where it searches, and which module needs which.
// A module is named by the path it was loaded under, which is empty for the program itself.

#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace backstall::platform {

// The files called `name` that the dynamic linker would try for the loaded module `requester`, in its order.
std::vector<std::string> library_candidates(const std::string& name, const std::string& requester);

// The files called `name` that are listed in `cache`, the content of /etc/ld.so.cache.
std::vector<std::string> paths_in_linker_cache(std::string_view cache, const std::string& name);

// The names that the loaded module `requester` links against.
std::vector<std::string> libraries_needed_by(const std::string& requester);

// The first loaded module that links against `name`.
std::optional<std::string> module_that_needs(const std::string& name);

// For a library's constructor: the module that called dlopen. Also empty if none did.
std::string module_in_dlopen();

// The size of the exported object at `address`; 0 if there is none.
std::size_t symbol_size(const void* address);

}  // namespace backstall::platform
