#include "platform/library.hpp"

#include <dlfcn.h>
#include <link.h>

namespace backstall::platform {

Library::Library(void* handle) : handle_(handle) {
  if (handle == nullptr) dlerror();  // Clears the error, which the program must not see.
}

Library::~Library() {
  if (handle_ != nullptr) dlclose(handle_);
}

Library Library::load(const std::string& name, Scope scope) {
  return Library(
      dlopen(name.c_str(), RTLD_LAZY | (scope == Scope::kGlobal ? RTLD_GLOBAL : RTLD_LOCAL) | RTLD_NODELETE));
}

Library Library::already_loaded(const std::string& name) {
  return Library(dlopen(name.empty() ? nullptr : name.c_str(), RTLD_LAZY | RTLD_NOLOAD));
}

void* Library::symbol(const char* name) const {
  void* address = handle_ != nullptr ? dlsym(handle_, name) : nullptr;
  if (address == nullptr) dlerror();
  return address;
}

const void* Library::address() const {
  const link_map* map = nullptr;
  return handle_ != nullptr && dlinfo(handle_, RTLD_DI_LINKMAP, static_cast<void*>(&map)) == 0 ? map->l_ld
                                                                                               : nullptr;
}

std::string library_containing(const void* address) {
  Dl_info info{};
  void* map = nullptr;
  if (dladdr1(address, &info, &map, RTLD_DL_LINKMAP) == 0 || map == nullptr) return {};
  return static_cast<const link_map*>(map)->l_name;
}

}  // namespace backstall::platform
