// Starting and waiting for a child process.

#pragma once

#include <functional>
#include <optional>

#include "platform/launch.hpp"

namespace backstall::platform {

// A child process, which is killed if this process dies.
class Child {
 public:
  struct Change {
    std::optional<ProcessResult> result;  // Set if the child has ended.
    int stopped_by = 0;                   // The signal that has stopped the child, or 0.
  };

  // `prepare` runs in the child, before its exec. Throws LaunchError.
  explicit Child(const Launch& launch, const std::function<void()>& prepare = {});
  // Forks a copy of this process, which exits with the result of `work`.
  explicit Child(const std::function<int()>& work);
  Child(const Child&) = delete;
  Child& operator=(const Child&) = delete;
  // Kills the child if it has not been waited for.
  ~Child();

  // Tells whether the child has ended or stopped since the last call. It never waits.
  Change poll();
  std::optional<ProcessResult> wait_for(Nanos limit);
  [[nodiscard]] int id() const { return id_; }

 private:
  int id_ = 0;
};

// Applies the launch's environment and streams to this process, and calls exec. Returns only on failure.
std::error_code try_exec(const Launch& launch);

}  // namespace backstall::platform
