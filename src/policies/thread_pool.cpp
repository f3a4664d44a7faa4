#include "policies/thread_pool.hpp"

#include <algorithm>
#include <system_error>
#include <utility>

#include "platform/cores.hpp"

namespace backstall::policies {

ThreadPool::ThreadPool(int threads, const Task& on_start) {
  threads_.reserve(static_cast<std::size_t>(threads));
  try {
    while (size() < threads) {
      threads_.emplace_back("backstall-copy", [this, on_start] {
        if (on_start) on_start();
        work();
      });
    }
  } catch (const std::system_error&) {
    return;
  }
}

ThreadPool::~ThreadPool() {
  {
    const std::lock_guard lock(mutex_);
    closing_ = true;
  }
  posted_.notify_all();
  threads_.clear();
}

int ThreadPool::suitable_size() {
  // Twelve copying threads saturate the bus of a current GPU.
  return std::clamp(platform::usable_cores() * 3 / 4, 1, 12);
}

void ThreadPool::post(const Task& task, int times) {
  if (threads_.empty()) {
    for (int i = 0; i < times; ++i) task();
    return;
  }
  {
    const std::lock_guard lock(mutex_);
    for (int i = 0; i < times; ++i, ++unfinished_) tasks_.push_back(task);
  }
  // Each notification is a system call.
  if (2 * times > size()) return posted_.notify_all();
  for (int i = 0; i < times; ++i) posted_.notify_one();
}

void ThreadPool::wait_until_idle() {
  std::unique_lock lock(mutex_);
  // The caller may be what keeps the threads from starting, as a library's initialiser does on some systems.
  while (!has_running_thread_ && !tasks_.empty()) run_next_task(lock);
  idle_.wait(lock, [this] { return unfinished_ == 0; });
}

void ThreadPool::run_next_task(std::unique_lock<std::mutex>& lock) {
  const Task task = std::move(tasks_.front());
  tasks_.pop_front();
  lock.unlock();
  task();
  lock.lock();
  if (--unfinished_ == 0) idle_.notify_all();
}

void ThreadPool::work() {
  std::unique_lock lock(mutex_);
  has_running_thread_ = true;
  while (true) {
    posted_.wait(lock, [this] { return closing_ || !tasks_.empty(); });
    if (tasks_.empty()) return;
    run_next_task(lock);
  }
}

}  // namespace backstall::policies
