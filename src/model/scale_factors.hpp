// Compact storage for the changes of a replay.

#pragma once

#include <vector>

#include "model/run.hpp"

namespace backstall::model {

// A factor for each call or command, 1 at first. Most stay 1, so a page of them takes memory only once one of
// its factors changes.
class ScaleFactors {
 public:
  explicit ScaleFactors(std::size_t count) : pages_(count / kPageSize + 1) {}

  float operator[](Index index) const {
    const std::vector<float>& page = pages_[index / kPageSize];
    return page.empty() ? 1 : page[index % kPageSize];
  }

  void multiply(Index index, double factor) {
    std::vector<float>& page = pages_[index / kPageSize];
    page.resize(kPageSize, 1);
    page[index % kPageSize] *= static_cast<float>(factor);
  }

 private:
  static constexpr std::size_t kPageSize = 256;
  std::vector<std::vector<float>> pages_;
};

}  // namespace backstall::model
