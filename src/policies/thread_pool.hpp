#pragma once

#include <condition_variable>
#include <deque>
#include <functional>
#include <mutex>
#include <vector>

#include "platform/quiet_thread.hpp"

namespace backstall::policies {

// A few threads that run tasks in the order given, and sleep when there is none.
class ThreadPool {
 public:
  using Task = std::function<void()>;

  // Each thread first runs `on_start`. Where the system refuses threads, the threads is smaller.
  explicit ThreadPool(int threads, const Task& on_start = {});
  ThreadPool(const ThreadPool&) = delete;
  ThreadPool& operator=(const ThreadPool&) = delete;
  ~ThreadPool();

  // How many threads suit this machine, leaving the program some cores.
  static int suitable_size();

  [[nodiscard]] int size() const { return static_cast<int>(threads_.size()); }
  void post(Task task);
  void wait_until_idle();

 private:
  void work();

  std::mutex mutex_;
  std::condition_variable posted_;
  std::condition_variable idle_;
  std::deque<Task> tasks_;
  std::size_t unfinished_ = 0;
  bool closing_ = false;
  std::vector<platform::QuietThread> threads_;
};

// As memcpy, but past the caches: a large copy would only push the program's own data out of them.
void stream_copy(std::byte* destination, const std::byte* source, std::size_t size);

}  // namespace backstall::policies
