// How a command fails: the exit statuses, and the exception for a wrong command line.

#pragma once

#include <stdexcept>

namespace backstall::cli {

inline constexpr int kFailure = 1;
inline constexpr int kBadUsage = 2;
inline constexpr int kGateFailed = 3;
// Commands that pass on the program's status use this for their own failures, as env and timeout do.
inline constexpr int kOwnFailure = 125;

class UsageError : public std::runtime_error {
 public:
  using runtime_error::runtime_error;
};

}  // namespace backstall::cli
