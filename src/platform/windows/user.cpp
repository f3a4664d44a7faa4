#include "platform/windows/user.hpp"

#include <sddl.h>

#include <array>
#include <cstddef>

#include "platform/windows/handle.hpp"

namespace backstall::platform {

std::wstring user_of(HANDLE process) {
  HANDLE opened = nullptr;
  if (OpenProcessToken(process, TOKEN_QUERY, &opened) == 0) return {};
  const Handle token(opened);
  struct {
    TOKEN_USER header;
    std::array<std::byte, SECURITY_MAX_SID_SIZE> identifier;
  } user{};
  DWORD size = 0;
  wchar_t* text = nullptr;
  if (GetTokenInformation(token.get(), TokenUser, &user, sizeof user, &size) == 0 ||
      ConvertSidToStringSidW(user.header.User.Sid, &text) == 0)
    return {};
  return std::unique_ptr<wchar_t, decltype(&LocalFree)>(text, LocalFree).get();
}

OwnerOnlyAccess::OwnerOnlyAccess() {
  // The list takes nothing from the parent folder, and gives this user all rights. It names the user and not
  // the owner, as the owner of what an elevated process makes is the group of administrators.
  const std::wstring list = L"D:P(A;OICI;FA;;;" + user_of(GetCurrentProcess()) + L")";
  void* descriptor = nullptr;
  ConvertStringSecurityDescriptorToSecurityDescriptorW(list.c_str(), SDDL_REVISION_1, &descriptor, nullptr);
  descriptor_.reset(descriptor);
  attributes_ = {sizeof attributes_, descriptor, FALSE};
}

}  // namespace backstall::platform
