#include "policies/prompt_waits.hpp"

#include <algorithm>

namespace backstall::policies {
namespace {

constexpr int kPromptBatchesNeeded = 2;

}  // namespace

bool PromptWaits::is_awaited_at_once(std::uint64_t kind) const {
  const auto found = prompt_in_a_row_.find(kind);
  return found != prompt_in_a_row_.end() && found->second >= kPromptBatchesNeeded;
}

// The program's work between its calls must be small beside the time in which the fastest bus moves the
// batch.
bool PromptWaits::is_prompt(Nanos now) const {
  constexpr std::uint64_t kBytesPerNanosecond = 50;
  return time_between_calls_ + now - last_return_ <=
         100 * kMicrosecond + static_cast<Nanos>(batch_bytes_ / kBytesPerNanosecond);
}

void PromptWaits::close_batch(bool was_prompt) {
  for (const std::uint64_t kind : batch_) {
    int& in_a_row = prompt_in_a_row_[kind];
    in_a_row = was_prompt ? std::min(in_a_row + 1, kPromptBatchesNeeded) : 0;
  }
  batch_.clear();
  batch_bytes_ = 0;
  time_between_calls_ = 0;
}

void PromptWaits::add_transfer(std::uint64_t kind, std::uint64_t bytes, Nanos start, Nanos end) {
  if (!is_prompt(start)) close_batch(false);
  if (!batch_.empty()) time_between_calls_ += start - last_return_;
  if (std::ranges::find(batch_, kind) == batch_.end()) batch_.push_back(kind);
  batch_bytes_ += bytes;
  last_return_ = end;
}

void PromptWaits::add_wait(Nanos start) { close_batch(is_prompt(start)); }

}  // namespace backstall::policies
