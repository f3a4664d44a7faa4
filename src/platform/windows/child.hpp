// A program that this process has started, in a job object of its own.

#pragma once

#include <windows.h>

#include <optional>

#include "platform/launch.hpp"
#include "platform/process.hpp"
#include "platform/windows/handle.hpp"

namespace backstall::platform {

// While the program runs, it is killed with this object or with this process. What it leaves running when it
// ends is left alone.
class Child {
 public:
  // Whether the program's descendants are in the job too. If so, their CPU time counts, and they are killed
  // with the program.
  enum class Descendants { kIncluded, kLeftOut };

  // Throws LaunchError.
  explicit Child(const Launch& launch, Descendants descendants = Descendants::kIncluded);
  Child(const Child&) = delete;
  Child& operator=(const Child&) = delete;
  ~Child();

  [[nodiscard]] ProcessId id() const { return GetProcessId(process_.get()); }
  ProcessResult wait() { return *wait_for_milliseconds(INFINITE); }
  std::optional<ProcessResult> wait_for(Nanos limit);

 private:
  std::optional<ProcessResult> wait_for_milliseconds(DWORD limit);
  void set_job_limits(DWORD flags) const;

  DWORD breakaway_;
  Handle job_;
  Handle process_;
  std::optional<ProcessResult> result_;
};

Termination termination_with(DWORD exit_code);

}  // namespace backstall::platform
