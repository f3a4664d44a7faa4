// Learns which kinds of non-blocking transfer the program waits for at once. Finishing such a transfer inside
// its call takes no time away from the program's own work.

#pragma once

#include <cstdint>
#include <unordered_map>
#include <vector>

#include "base/time.hpp"

namespace backstall::policies {

// The transfers between two waits form a batch. The caller locks.
class PromptWaits {
 public:
  [[nodiscard]] bool is_awaited_at_once(std::uint64_t kind) const;

  // The times are those at which the transfer's call began and returned.
  void add_transfer(std::uint64_t kind, std::uint64_t bytes, Nanos start, Nanos end);
  void add_wait(Nanos start);

 private:
  [[nodiscard]] bool is_prompt(Nanos now) const;
  void close_batch(bool was_prompt);

  std::unordered_map<std::uint64_t, int> prompt_in_a_row_;
  std::vector<std::uint64_t> batch_;
  std::uint64_t batch_bytes_ = 0;
  Nanos time_between_calls_ = 0;
  Nanos last_return_ = 0;
};

}  // namespace backstall::policies
