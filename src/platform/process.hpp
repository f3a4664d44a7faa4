#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <system_error>
#include <vector>

#include "platform/clock.hpp"

namespace backstall::platform {

struct Launch {
  std::vector<std::string> arguments;
  std::map<std::string, std::string> environment;  // On top of this process's own.
  // Files for the standard streams; an empty name leaves the stream as it is.
  std::string input;
  std::string output;
  std::string errors;
  std::string file;  // What to run, if that is not what the first argument names.
};

struct Outcome {
  int exit_code = 0;
  int signal = 0;  // The signal that ended it, or 0.
  Nanos cpu = 0;   // With the children that it waited for.
  std::uint64_t peak_memory_bytes = 0;

  // As a shell would give it.
  [[nodiscard]] int status() const { return signal != 0 ? 128 + signal : exit_code; }
};

class LaunchError : public std::system_error {
 public:
  LaunchError(int error, const std::string& program);
  // 127 if there is no such program, 126 if it cannot be run, as in shells.
  [[nodiscard]] int status() const;
};

// A child process, which is killed if this process dies.
class Child {
 public:
  struct Change {
    std::optional<Outcome> outcome;
    int stopped_by = 0;  // A signal.
  };

  // `prepare` runs in the child, before it becomes the program.
  explicit Child(const Launch& launch, const std::function<void()>& prepare = {});
  // A copy of this process, which exits with the result of `work`.
  explicit Child(const std::function<int()>& work);
  Child(const Child&) = delete;
  Child& operator=(const Child&) = delete;
  // Kills a child that has not been waited for.
  ~Child();

  // Whether it has ended or stopped since the last call. Never waits.
  Change poll();
  std::optional<Outcome> wait_for(Nanos limit);
  [[nodiscard]] int id() const { return id_; }

 private:
  int id_ = 0;
};

// Gives /dev/null to the standard streams that are closed, so that none of this process's files gets their
// numbers. A program that it starts still finds them closed.
void reserve_standard_streams();

// A pipe ends for its reader only when all its writers have closed it, so a process that merely started a
// program must not keep what it passed on. Standard streams then lead to /dev/null.
void close_inherited_descriptors(const std::vector<int>& but);
// This process's descriptors that lead to the same as `path`, which may be one such as /dev/stdout.
std::vector<int> descriptors_leading_to(const std::string& path);

// Replaces this process. Returns only by throwing LaunchError.
[[noreturn]] void become(const Launch& launch);

// Ends this process in the way that the child ended.
[[noreturn]] void exit_like(const Outcome& outcome);

// The file that running `name` would start. Throws LaunchError if there is none.
std::string find_program(const std::string& name);

std::string signal_name(int signal);
std::string host_name();
bool process_exists(std::uint32_t id);
bool is_terminal(int descriptor);
// 0 if it is no terminal.
int terminal_width(int descriptor);

}  // namespace backstall::platform
