// Makes Linux's system calls from a Windows program that runs under Wine.

#pragma once

#include <cstdint>

namespace test_driver {

enum class SystemCall : std::int64_t {
  kRead = 0,
  kWrite = 1,
  kNanosleep = 35,
  kGetLimit = 97,
  kSetLimit = 160,
  kFutex = 202,
  kPipe2 = 293
};

// It needs nothing of Wine, so PoCL's own threads can make it too. An error is a negative result.
inline std::int64_t call_linux(SystemCall number, std::intptr_t first, std::intptr_t second,
                               std::intptr_t third = 0, std::intptr_t fourth = 0) {
  std::int64_t result = 0;
  asm volatile("mov %5, %%r10; syscall"
               : "=a"(result)
               : "0"(static_cast<std::int64_t>(number)), "D"(first), "S"(second), "d"(third), "r"(fourth)
               : "rcx", "r10", "r11", "memory");
  return result;
}

inline std::intptr_t address_of(const void* pointer) { return reinterpret_cast<std::intptr_t>(pointer); }

// Linux's timespec. That of Windows has a shorter second member.
struct HostTime {
  std::int64_t seconds;
  std::int64_t nanoseconds;
};

}  // namespace test_driver
