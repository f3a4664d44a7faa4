// Loading shared libraries, and finding functions in them.

#pragma once

#include <string>
#include <utility>

namespace backstall::platform {

// Whether libraries that are loaded later can bind to a library's symbols, on systems that have this choice.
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

  // Takes a name or a path. The library is never unloaded, as drivers leave threads and exit handlers behind.
  static Library load(const std::string& name, Scope scope = Scope::kLocal);
  // An empty name means the program itself.
  static Library already_loaded(const std::string& name);

  // Null if the library has no such symbol.
  [[nodiscard]] void* symbol(const char* name) const;
  // Some address inside the library; null if this reference is empty.
  [[nodiscard]] const void* address() const;
  [[nodiscard]] void* native_handle() const { return handle_; }
  explicit operator bool() const { return handle_ != nullptr; }

 private:
  explicit Library(void* handle);
  void* handle_ = nullptr;
};

// The library that holds `address`, under the name it was loaded by. Empty for the program itself.
std::string library_containing(const void* address);

}  // namespace backstall::platform
