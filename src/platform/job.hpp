// Runs a program in the foreground, so that the user and the shell can treat the launcher as the program.

#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "platform/launch.hpp"
#include "platform/process.hpp"

namespace backstall::platform {

// Each request that is sent to the launcher or to both, such as Ctrl-C, reaches the program exactly once, and
// the launcher is suspended and resumed with the program. While the object lives, only a forced kill ends the
// launcher, and that ends the program too.
class Job {
 public:
  // `command` is the program with its arguments.
  explicit Job(const std::vector<std::string>& command);
  Job(const Job&) = delete;
  Job& operator=(const Job&) = delete;
  // Kills the program if it still runs.
  ~Job();

  // Call it once. Throws LaunchError.
  ProcessId start(const Launch& launch);
  ProcessResult wait();
  std::optional<ProcessResult> wait_for(Nanos limit);

  // The latest request to end the job, such as Ctrl-C, as the way in which it would have ended the launcher.
  [[nodiscard]] std::optional<Termination> last_request_to_end() const;

  // Runs `work` apart from the launcher, which survives if `work` crashes and sees nothing of what it changes
  // in memory. Its result becomes the exit code. Returns nothing if it was interrupted by a request to end
  // that came after the program had ended.
  std::optional<ProcessResult> run_interruptibly(const std::function<int()>& work);

 private:
  class Supervisor;
  std::unique_ptr<Supervisor> supervisor_;
};

}  // namespace backstall::platform
