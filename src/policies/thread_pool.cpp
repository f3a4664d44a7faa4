#include "policies/thread_pool.hpp"

#include <algorithm>
#include <cstring>
#include <system_error>
#if defined(__SSE2__)
#include <emmintrin.h>
#endif

#include "platform/thread.hpp"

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
  // Twelve saturate the bus of a current card.
  return std::clamp(platform::usable_cores() * 3 / 4, 1, 12);
}

void ThreadPool::post(Task task) {
  if (threads_.empty()) return task();
  {
    const std::lock_guard lock(mutex_);
    tasks_.push_back(std::move(task));
    ++unfinished_;
  }
  posted_.notify_one();
}

void ThreadPool::wait_until_idle() {
  std::unique_lock lock(mutex_);
  idle_.wait(lock, [this] { return unfinished_ == 0; });
}

void ThreadPool::work() {
  std::unique_lock lock(mutex_);
  while (true) {
    posted_.wait(lock, [this] { return closing_ || !tasks_.empty(); });
    if (tasks_.empty()) return;
    const Task task = std::move(tasks_.front());
    tasks_.pop_front();
    lock.unlock();
    task();
    lock.lock();
    if (--unfinished_ == 0) idle_.notify_all();
  }
}

void stream_copy(std::byte* destination, const std::byte* source, std::size_t size) {
#if defined(__SSE2__)
  constexpr std::size_t kLine = 64;
  constexpr std::size_t kPrefetchAhead = 2048;
  if (size >= 16 * kLine) {
    const std::size_t lead = (kLine - reinterpret_cast<std::uintptr_t>(destination) % kLine) % kLine;
    std::memcpy(destination, source, lead);
    std::size_t done = lead;
    for (; done + kLine <= size; done += kLine) {
      if (done + kPrefetchAhead < size) __builtin_prefetch(source + done + kPrefetchAhead, 0, 2);
      const auto* from = reinterpret_cast<const __m128i*>(source + done);
      auto* to = reinterpret_cast<__m128i*>(destination + done);
#pragma GCC unroll 4
      for (int part = 0; part < 4; ++part) _mm_stream_si128(to + part, _mm_loadu_si128(from + part));
    }
    std::memcpy(destination + done, source + done, size - done);
    _mm_sfence();
    return;
  }
#endif
  std::memcpy(destination, source, size);
}

}  // namespace backstall::policies
