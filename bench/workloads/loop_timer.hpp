// Times the loops of a workload in C++, with the command line and the output of cuda_programs.py.

#pragma once

#include <chrono>
#include <cstdint>
#include <cstdio>
#include <ctime>
#include <functional>
#include <iostream>
#include <map>
#include <stdexcept>
#include <string>
#include <vector>

namespace workload {

struct Loop {
  int warm_up_rounds;
  int rounds;
  std::function<void()> step;
  std::function<std::uint64_t()> result;
};

inline void time_loop(const std::string& name, const Loop& loop) {
  for (int round = 0; round < loop.warm_up_rounds; ++round) loop.step();
  const auto start = std::chrono::steady_clock::now();
  const std::clock_t cpu_start = std::clock();
  for (int round = 0; round < loop.rounds; ++round) loop.step();
  const std::chrono::duration<double> wall = std::chrono::steady_clock::now() - start;
  const double cpu = static_cast<double>(std::clock() - cpu_start) / CLOCKS_PER_SEC;
  std::printf("%-18s %.6f s, CPU %.6f s %llx\n", name.c_str(), wall.count(), cpu,
              static_cast<unsigned long long>(loop.result()));
  std::fflush(stdout);
}

// Runs the loops that the words name or, after --on-request, those that the lines of standard input name.
inline void run_loops(const std::vector<std::string>& words, const std::map<std::string, Loop>& loops) {
  const auto run = [&](const std::string& name) {
    if (loops.count(name) == 0) throw std::runtime_error("there is no loop " + name);
    time_loop(name, loops.at(name));
  };
  if (words.empty() || words.front() != "--on-request") {
    for (const std::string& name : words) run(name);
    return;
  }
  std::puts("ready");
  std::fflush(stdout);
  for (std::string name; std::getline(std::cin, name);) run(name);
}

}  // namespace workload
