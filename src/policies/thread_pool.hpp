// The threads that copy between pageable and pinned memory.

#pragma once

#include <condition_variable>
#include <deque>
#include <functional>
#include <mutex>
#include <vector>

#include "platform/background_thread.hpp"

namespace backstall::policies {

// A few threads that run tasks in the order given, and sleep when there is none.
class ThreadPool {
 public:
  using Task = std::function<void()>;

  // Each thread first runs `on_start`. If the system refuses threads, the pool is smaller.
  explicit ThreadPool(int threads, const Task& on_start = {});
  ThreadPool(const ThreadPool&) = delete;
  ThreadPool& operator=(const ThreadPool&) = delete;
  ~ThreadPool();

  // How many threads suit this machine, leaving the program some cores.
  static int suitable_size();

  [[nodiscard]] int size() const { return static_cast<int>(threads_.size()); }
  // The task runs `times` times.
  void post(const Task& task, int times = 1);
  void wait_until_idle();

 private:
  void run_next_task(std::unique_lock<std::mutex>& lock);
  void work();

  std::mutex mutex_;
  std::condition_variable posted_;
  std::condition_variable idle_;
  std::deque<Task> tasks_;
  std::size_t unfinished_ = 0;
  bool has_running_thread_ = false;
  bool closing_ = false;
  std::vector<platform::BackgroundThread> threads_;
};

}  // namespace backstall::policies
