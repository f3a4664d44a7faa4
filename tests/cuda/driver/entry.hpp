// How a call enters the test libcuda: its exports, its one lock, its errors, its switches and its counters.

#pragma once

#include <cstdint>
#include <mutex>
#include <string>

#include "backends/cuda/api/cuda.hpp"

namespace test_cuda {

// No function of the API takes a floating-point value, so any call can be passed on as machine words.
using Word = std::uintptr_t;
struct Words {
  Word a, b, c, d, e, f, g, h, i, j, k, l;
};

class Export {
 public:
  Export(const char* name, void (*body)(), void (*address)()) noexcept;
  // Runs the body under the driver's lock, and keeps errno.
  CUresult call(const Words& words);

  const std::string name;
  void (*const address)();

 private:
  void (*body_)();
  bool is_per_thread_;
  long long& calls_;
  long long& failure_;
  long long& delay_us_;
};

// A body reports an error by throwing this.
struct Failure {
  CUresult status;
};

inline void require(bool holds, CUresult status = CUDA_ERROR_INVALID_VALUE) {
  if (!holds) throw Failure{status};
}

template <class T>
T& out(T* pointer) {
  require(pointer != nullptr);
  return *pointer;
}

// Makes the present call return CUDA_ERROR_NOT_READY. Polls are too frequent for an exception.
void answer_not_ready();
// Whether the present call came through a _ptsz or _ptds export.
bool is_per_thread_call();

std::mutex& driver_lock();

class Unlocked {
 public:
  Unlocked() { driver_lock().unlock(); }
  Unlocked(const Unlocked&) = delete;
  Unlocked& operator=(const Unlocked&) = delete;
  ~Unlocked() { driver_lock().lock(); }
};

long long& setting(const std::string& name);
long long& counter(const std::string& name);
// Changes the counter "live WHAT", and keeps its maximum in "peak WHAT".
void count_live(const std::string& what, long long change);

std::int64_t now_ns();
// Keeps the thread busy, without the lock.
void spin_for(std::int64_t ns);

}  // namespace test_cuda

// Exports `body` under that name.
#define EXPORT_AS(name, body)                                                                                \
  [[gnu::visibility("default")]] CUresult enter_##name(Word, Word, Word, Word, Word, Word, Word, Word, Word, \
                                                       Word, Word, Word) asm(#name);                         \
  Export& export_##name =                                                                                    \
      *new Export(#name, reinterpret_cast<void (*)()>(body), reinterpret_cast<void (*)()>(enter_##name));    \
  CUresult enter_##name(Word a, Word b, Word c, Word d, Word e, Word f, Word g, Word h, Word i, Word j,      \
                        Word k, Word l) {                                                                    \
    return export_##name.call({a, b, c, d, e, f, g, h, i, j, k, l});                                         \
  }

// Each starts the definition of an export. The last two also make its form for per-thread default streams.
#define API(name, ...)           \
  void body_##name(__VA_ARGS__); \
  EXPORT_AS(name, body_##name)   \
  void body_##name(__VA_ARGS__)
#define API_PTSZ(name, ...)           \
  void body_##name(__VA_ARGS__);      \
  EXPORT_AS(name##_ptsz, body_##name) \
  EXPORT_AS(name, body_##name)        \
  void body_##name(__VA_ARGS__)
#define API_PTDS(name, ...)           \
  void body_##name(__VA_ARGS__);      \
  EXPORT_AS(name##_ptds, body_##name) \
  EXPORT_AS(name, body_##name)        \
  void body_##name(__VA_ARGS__)
