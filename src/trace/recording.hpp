// The interface through which a recording is read, whatever its form and its format.

#pragma once

#include <cstdint>
#include <functional>

#include "trace/format/block.hpp"
#include "trace/format/function_table.hpp"
#include "trace/manifest.hpp"

namespace backstall::trace {

// The parts of a recording that could not be read.
struct Losses {
  bool manifest = false;
  bool functions = false;
  bool middle = false;
  bool end = false;
};

// A packed file, or the folder that a launcher left behind. It always appears in the current format.
class Recording {
 public:
  // `done` runs from 0 to 1. A process's blocks come together, and each thread's come in order.
  using BlockVisitor = std::function<void(std::uint32_t process, const Block& block, double done)>;

  Recording() = default;
  Recording(const Recording&) = delete;
  Recording& operator=(const Recording&) = delete;
  virtual ~Recording() = default;

  [[nodiscard]] virtual const Manifest& manifest() const = 0;
  [[nodiscard]] virtual const FunctionTable& functions() const = 0;
  [[nodiscard]] virtual Losses for_each_block(const BlockVisitor& visit) const = 0;
};

}  // namespace backstall::trace
