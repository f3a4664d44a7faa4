// Reads the records of ranges. A range's two records may come in either order, as two threads may write them.

#pragma once

#include <string>
#include <unordered_map>

#include "model/run.hpp"
#include "trace/format/block.hpp"

namespace backstall::model {

class RangeReader {
 public:
  explicit RangeReader(Run& run) : run_(run) {}

  void read(const trace::RecordView& view);
  // A range that was still open ends with its process.
  void finish_process();
  void finish();

 private:
  Run& run_;
  std::unordered_map<std::string, Index> names_;
  std::unordered_map<trace::Id, Index> unpaired_;
};

}  // namespace backstall::model
