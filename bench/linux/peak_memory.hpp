// The most memory that this process has had resident.

#pragma once

#include <fstream>
#include <stdexcept>
#include <string>

namespace example {

inline double resident_peak_bytes() {
  std::ifstream status("/proc/self/status");
  for (std::string word; status >> word;) {
    if (word == "VmHWM:" && status >> word) return std::stod(word) * 1024;
  }
  throw std::runtime_error("the system does not tell the peak memory");
}

}  // namespace example
