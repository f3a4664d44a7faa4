// Times the part in which the two programs of an example differ.

#pragma once

#include <cstdio>

#include "session.hpp"

namespace example {

// Prints the wall and CPU time of its own lifetime.
class Stopwatch {
 public:
  Stopwatch() = default;
  Stopwatch(const Stopwatch&) = delete;
  Stopwatch& operator=(const Stopwatch&) = delete;
  ~Stopwatch() {
    std::printf("{\"wall_s\": %.6f, \"cpu_s\": %.6f}\n", seconds_now() - start_,
                cpu_seconds_now() - cpu_start_);
  }

 private:
  double start_ = seconds_now();
  double cpu_start_ = cpu_seconds_now();
};

}  // namespace example
