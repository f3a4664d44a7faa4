// Tells which of a run's calls a fix would act on, so that a finding offers a fix only where it helps.
// docs/fixes.md lists what each fix leaves alone.

#pragma once

#include "model/run.hpp"

namespace backstall::findings {

class FixReach {
 public:
  explicit FixReach(const model::Run& run);

  [[nodiscard]] bool can_postpone_release(const model::Allocation& allocation) const;
  [[nodiscard]] bool can_pool(const model::Allocation& allocation) const;
  [[nodiscard]] bool can_stage(const model::Transfer& transfer) const;
  [[nodiscard]] std::vector<bool> calls_to_sleep_in() const;  // A flag for each call.
  [[nodiscard]] bool can_shorten_tick() const;

 private:
  [[nodiscard]] bool is_long_enough_to_sleep_in(const model::Call& wait) const;

  const model::Run& run_;
  bool has_destructors_;
  std::vector<bool> has_unseen_uses_;  // By process.
};

}  // namespace backstall::findings
