// The exceptions that the library throws.

#pragma once

#include <cstdint>
#include <stdexcept>
#include <string>

#define BACKSTALL_API __attribute__((visibility("default")))

namespace backstall {

// With this budget, only the device's own memory is a limit.
inline constexpr std::uint64_t kNoBudget = UINT64_MAX;

// What the library throws when it is used wrongly, or when the driver fails.
class BACKSTALL_API Error : public std::runtime_error {
 public:
  explicit Error(const std::string& message, int code = 0) : std::runtime_error(message), code_(code) {}

  // OpenCL's or OpenGL's own error code; 0 if the driver is not the cause.
  [[nodiscard]] int code() const noexcept { return code_; }

 private:
  int code_;
};

class BACKSTALL_API BudgetTooSmall : public Error {
 public:
  BudgetTooSmall(std::uint64_t budget, std::uint64_t least_bytes);

  // The smallest budget that would be enough.
  [[nodiscard]] std::uint64_t least_bytes() const noexcept { return least_bytes_; }

 private:
  std::uint64_t least_bytes_;
};

}  // namespace backstall
