// Follows a spool while its program runs, and gives the newest calls at a cost that does not grow with the
// length of the run. Failures throw std::runtime_error.

#pragma once

#include <memory>
#include <string>

#include "trace/recording.hpp"
#include "trace/spool_history.hpp"

namespace backstall::trace {

class SpoolFollower {
 public:
  struct Limits {
    Nanos age = 0;            // Of the calls that are wanted.
    std::uint64_t bytes = 0;  // Of those calls. If they take more, the recording begins later.
    Nanos cpu = 0;            // For reading the objects in older extents.
  };
  struct Latest {
    std::unique_ptr<Recording> recording;
    // False while older extents are still to be read. Objects that were made or released there are unknown.
    bool knows_all_objects = true;
  };

  explicit SpoolFollower(std::string folder);

  [[nodiscard]] bool is_live() const;
  Latest latest(const Limits& limits);

 private:
  std::string folder_;
  platform::File file_;
  Manifest manifest_;
  FunctionTable functions_;
  ExtentIndex index_;
  SpoolHistory history_;
  bool is_first_ = true;
};

}  // namespace backstall::trace
