// Changes what the dynamic linker has bound, or will bind and run, in modules that are loaded already.
// A module is named by any address in it.

#pragma once

#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace backstall::platform {

struct Redirection {
  const char* symbol;
  void* replacement;
};

// Points every loaded module's imports of these functions at their replacements. The module that holds
// this code keeps its own, so a replacement can call the original by name. Returns false if some modules
// were left out because they are still being loaded.
bool redirect_imports(std::span<const Redirection> redirections);

struct Export {
  std::string name;
  void* address;
};

// The functions that dlsym finds in the module itself.
std::vector<Export> exported_functions(const void* module);

// From now on the linker finds each of these functions of the module at the given address, and if that is
// null, not at all. What it has bound before stays.
void move_exports(const void* module, std::span<const Export> moved);

// Keeps the linker from running the module's finalisers at exit, and returns them. The caller must run them,
// in this order.
std::vector<void (*)()> take_finalisers(const void* module);

}  // namespace backstall::platform
