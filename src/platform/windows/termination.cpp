#include "platform/termination.hpp"

#include <windows.h>

#include <array>
#include <cstdio>

#include "platform/windows/child.hpp"

namespace backstall::platform {
namespace {

struct NamedStatus {
  DWORD code;
  const char* name;
};

constexpr std::array kNamedStatuses{
    NamedStatus{0x80000003, "STATUS_BREAKPOINT"},
    NamedStatus{0xC0000005, "STATUS_ACCESS_VIOLATION"},
    NamedStatus{0xC0000017, "STATUS_NO_MEMORY"},
    NamedStatus{0xC000001D, "STATUS_ILLEGAL_INSTRUCTION"},
    NamedStatus{0xC000007B, "STATUS_INVALID_IMAGE_FORMAT"},
    NamedStatus{0xC0000094, "STATUS_INTEGER_DIVIDE_BY_ZERO"},
    NamedStatus{0xC00000FD, "STATUS_STACK_OVERFLOW"},
    NamedStatus{0xC0000135, "STATUS_DLL_NOT_FOUND"},
    NamedStatus{0xC0000139, "STATUS_ENTRYPOINT_NOT_FOUND"},
    NamedStatus{0xC000013A, "STATUS_CONTROL_C_EXIT"},
    NamedStatus{0xC0000142, "STATUS_DLL_INIT_FAILED"},
    NamedStatus{0xC0000374, "STATUS_HEAP_CORRUPTION"},
    NamedStatus{0xC0000409, "STATUS_STACK_BUFFER_OVERRUN"},
    NamedStatus{0xE06D7363, "an uncaught C++ exception"},
};

}  // namespace

// A crash shows only in the exit code, which is then one of the system's own error statuses.
Termination termination_with(DWORD exit_code) {
  const auto code = static_cast<int>(exit_code);
  for (const NamedStatus& status : kNamedStatuses) {
    if (status.code == exit_code) return {code, true, status.name};
  }
  if (exit_code >> 16 != 0xC000) return {code};
  std::array<char, 24> name{};
  std::snprintf(name.data(), name.size(), "status 0x%08lX", exit_code);
  return {code, true, name.data()};
}

int shell_status(const Termination& termination) { return termination.code; }

bool may_have_run_out_of_memory(const Termination& termination) {
  return static_cast<DWORD>(termination.code) == STATUS_NO_MEMORY;
}

}  // namespace backstall::platform
