// The environment that a new process gets.

#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace backstall::platform {

class EnvironmentBlock {
 public:
  // This process's own.
  EnvironmentBlock();
  // A block as CreateProcess takes it, in UTF-16 or else in the system's code page.
  EnvironmentBlock(const void* block, bool is_unicode);

  // Names are compared without regard to case.
  [[nodiscard]] bool has(std::string_view name) const;
  void set(std::string_view name, std::string_view value);

  // For CreateProcess with CREATE_UNICODE_ENVIRONMENT.
  [[nodiscard]] std::wstring block() const;

 private:
  std::vector<std::wstring> entries_;  // Each is NAME=VALUE.
};

}  // namespace backstall::platform
