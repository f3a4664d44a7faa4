#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "trace/block.hpp"
#include "trace/manifest.hpp"

namespace backstall::trace {

// What could not be read.
struct Losses {
  bool manifest = false;
  bool middle = false;
  bool end = false;
};

// A packed recording, or the folder that a launcher left behind.
class Recording {
 public:
  // `done` runs from 0 to 1. A process's blocks come together, and each thread's in order.
  using BlockVisitor = std::function<void(std::uint32_t process, const Block& block, double done)>;

  Recording() = default;
  Recording(const Recording&) = delete;
  Recording& operator=(const Recording&) = delete;
  virtual ~Recording() = default;

  [[nodiscard]] virtual const Manifest& manifest() const = 0;
  [[nodiscard]] virtual Losses for_each_block(const BlockVisitor& visit) const = 0;
};

// Opens a file or a folder. If a launcher died before it could write `path`, opens what it left.
// Throws std::runtime_error, which names the path and the cause.
std::unique_ptr<Recording> open_recording(const std::string& path);

// The content of a file, which must outlive the result.
std::unique_ptr<Recording> open_recording_in_memory(std::string_view bytes);

// Just that file, whatever lies beside it.
std::unique_ptr<Recording> open_packed_file(const std::string& path);

void require_known_version(std::uint32_t version);

}  // namespace backstall::trace
