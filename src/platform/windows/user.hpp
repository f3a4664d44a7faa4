// The user that a process runs as, and files that only this user may open.

#pragma once

#include <windows.h>

#include <memory>
#include <string>

namespace backstall::platform {

// The user's security identifier, such as "S-1-5-18". Empty if it cannot be found out.
std::wstring user_of(HANDLE process);

// For a new file or folder, and all that is later made in the folder.
class OwnerOnlyAccess {
 public:
  OwnerOnlyAccess();
  [[nodiscard]] SECURITY_ATTRIBUTES* attributes() { return &attributes_; }

 private:
  std::unique_ptr<void, decltype(&LocalFree)> descriptor_{nullptr, LocalFree};
  SECURITY_ATTRIBUTES attributes_{};
};

}  // namespace backstall::platform
