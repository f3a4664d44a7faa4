// The clocks and the sleep of session.hpp, for Linux.

#include <chrono>
#include <ctime>
#include <thread>

#include "support/session.hpp"

namespace example {
namespace {

double read_clock(clockid_t clock) {
  timespec time{};
  clock_gettime(clock, &time);
  return static_cast<double>(time.tv_sec) + static_cast<double>(time.tv_nsec) / 1e9;
}

}  // namespace

double seconds_now() { return read_clock(CLOCK_MONOTONIC); }
double cpu_seconds_now() { return read_clock(CLOCK_PROCESS_CPUTIME_ID); }

void work_on_host(double milliseconds) {
  const double end = read_clock(CLOCK_THREAD_CPUTIME_ID) + milliseconds / 1000;
  while (read_clock(CLOCK_THREAD_CPUTIME_ID) < end) {
  }
}

void sleep_briefly() { std::this_thread::sleep_for(std::chrono::microseconds(200)); }

}  // namespace example
