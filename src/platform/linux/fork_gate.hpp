// Delaying the program's forks while Backstall holds a lock.

#pragma once

namespace backstall::platform {

// Keeps other threads from forking while this one holds a lock that the child would never see released.
// Neither side waits for ever, as the program's own fork handlers may be waiting for either side.
class NoFork {
 public:
  NoFork();
  NoFork(const NoFork&) = delete;
  NoFork& operator=(const NoFork&) = delete;
  ~NoFork();

  // False if a fork is taking long. The work must then be left undone.
  explicit operator bool() const { return held_; }

 private:
  bool held_ = false;
};

// Call it once. Until then, NoFork delays no fork.
void install_fork_gate();

}  // namespace backstall::platform
