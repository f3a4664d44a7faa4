// Turns a recording into the model of its run, or of a part of it.

#pragma once

#include <functional>
#include <optional>
#include <stdexcept>
#include <string>

#include "model/run.hpp"
#include "trace/recording.hpp"

namespace backstall::model {

// The part of a run that the user asks for. Times count from the program's start.
struct Part {
  std::optional<Nanos> from;
  std::optional<Nanos> to;
  std::optional<Nanos> last;  // The length, up to `to` or else the end.
  std::optional<std::string> range;

  [[nodiscard]] bool is_whole() const { return !from && !to && !last && !range; }
};

class NoSuchPart : public std::runtime_error {
 public:
  using runtime_error::runtime_error;
};

// `progress` is told a share from 0 to 1 now and then. Throws NoSuchPart.
Run load_run(const trace::Recording& recording, const std::function<void(double)>& progress = {},
             const Part& part = {});

}  // namespace backstall::model
