#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace backstall::platform {

// Whether libraries that are loaded later can see its symbols.
enum class Scope { kLocal, kGlobal };

// A reference to a shared library; empty if it could not be opened.
class Library {
 public:
  Library() = default;
  Library(Library&& other) noexcept : handle_(std::exchange(other.handle_, nullptr)) {}
  Library& operator=(Library&& other) noexcept {
    std::swap(handle_, other.handle_);
    return *this;
  }
  ~Library();

  // It is never unloaded: drivers leave threads and exit handlers behind.
  static Library load(const std::string& name, Scope scope = Scope::kLocal);
  // An empty name means the program itself.
  static Library already_loaded(const std::string& name);

  [[nodiscard]] void* symbol(const char* name) const;
  // Some address inside it; null if it is empty.
  [[nodiscard]] const void* address() const;
  [[nodiscard]] void* handle() const { return handle_; }
  explicit operator bool() const { return handle_ != nullptr; }

 private:
  explicit Library(void* handle);
  void* handle_ = nullptr;
};

// The library that holds `address`, under the name it was loaded by. Empty for the program itself.
std::string library_containing(const void* address);

// The files called `name` that the dynamic linker would try for the loaded module `requester`, in its order.
std::vector<std::string> library_candidates(const std::string& name, const std::string& requester);

// The files called `name` that the content of /etc/ld.so.cache lists.
std::vector<std::string> paths_in_linker_cache(std::string_view cache, const std::string& name);

// The names that the loaded module `requester` links against.
std::vector<std::string> libraries_needed_by(const std::string& requester);

// The first loaded module that links against `name`. Empty for the program itself.
std::optional<std::string> module_that_needs(const std::string& name);

// In a library's constructor: the module that called dlopen. Empty for the program itself, and if none did.
std::string module_in_dlopen();

// Of the exported object at `address`.
std::size_t symbol_size(const void* address);

bool same_file(const std::string& first, const std::string& second);

}  // namespace backstall::platform
