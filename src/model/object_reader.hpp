// Reads the records of objects: allocations, kernels, programs, builds and contexts.

#pragma once

#include <string>
#include <unordered_map>

#include "model/process_reader.hpp"

namespace backstall::model {

class ObjectReader {
 public:
  ObjectReader(UnresolvedRun& unresolved, ProcessReader& processes)
      : unresolved_(unresolved), run_(unresolved.run), processes_(processes) {}

  // `call` is the one that the record belongs to, or kNone. It ignores the kinds of record that are not its
  // own.
  void read(const trace::RecordView& view, Index call);

 private:
  void read_for_call(const trace::RecordView& view, Index call);
  void add_object(trace::Id id, Object::Kind kind, Index call, Index kernel = kNone);
  Index extent_index(const Extent& extent, std::uint64_t bytes);
  Index kernel_name(std::string name);

  UnresolvedRun& unresolved_;
  Run& run_;
  ProcessReader& processes_;
  std::unordered_map<std::string, Index> kernel_names_;
};

}  // namespace backstall::model
