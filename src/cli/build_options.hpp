// The optional parts of Backstall, and whether this build has them.

#pragma once

#include <string>

namespace backstall::cli {

struct BuildOption {
  const char* part;
  const char* cmake_name;
  bool is_on;

  // What to tell a user who asks for the part in a build without it.
  [[nodiscard]] std::string why_missing() const {
    // This is empty on a system that can have the optional parts.
    const std::string reason = BACKSTALL_WHY_NO_OPTIONS;  // NOLINT(readability-redundant-string-init)
    if (!reason.empty()) return std::string(part) + " " + reason;
    return std::string("this build has no ") + part + "; build Backstall with -D" + cmake_name + "=ON";
  }
};

inline constexpr BuildOption kGlSharingOption{"GL sharing", "BACKSTALL_GL_SHARING",
                                              BACKSTALL_GL_SHARING != 0};
inline constexpr BuildOption kFpgaOption{"FPGA channel counting", "BACKSTALL_FPGA", BACKSTALL_FPGA != 0};

}  // namespace backstall::cli
