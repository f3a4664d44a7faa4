// Times the rounds of a benchmark load, and prints the result as JSON.

#pragma once

#include <cstdio>
#include <functional>

#include "peak_memory.hpp"
#include "support/session.hpp"

namespace example {

// Prints the times of `rounds` runs of `body`, after some warm-up runs.
inline void time_rounds(int rounds, int warm_up, const std::function<void(int)>& body) {
  for (int round = 0; round < warm_up; ++round) body(round);
  const double start = seconds_now();
  const double cpu_start = cpu_seconds_now();
  for (int round = 0; round < rounds; ++round) body(round);
  const double wall = seconds_now() - start;
  const double cpu = cpu_seconds_now() - cpu_start;
  std::printf("{\"each_s\": %.12f, \"cpu_share\": %.6f, \"peak_host_bytes\": %.0f}\n", wall / rounds,
              cpu / wall, resident_peak_bytes());
}

}  // namespace example
