// Works out what each command cost apart from its work on the device.

#pragma once

#include "findings/finding.hpp"

namespace backstall::findings {

// A command's overhead is the time of its call, and its share of the time in which a later wait found the
// device idle.
class CommandOverheads {
 public:
  explicit CommandOverheads(const AnalysisContext& context);

  [[nodiscard]] Nanos of(const model::Command& command) const;

 private:
  const model::Run& run_;
  std::vector<std::uint8_t> idle_microseconds_;  // By command.
};

}  // namespace backstall::findings
