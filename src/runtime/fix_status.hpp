// What each fix has done, and why it last left a call alone. The recorder and the debug log report this.

#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <string_view>

#include "runtime/runtime.hpp"
#include "settings/settings.hpp"

namespace backstall::runtime {

struct FixStatus {
  std::string_view name;
  std::atomic<std::uint64_t> acted{0};
  std::atomic<const char*> skip_reason{""};
  std::atomic<std::uint64_t> peak_device_bytes{0};
  std::atomic<std::uint64_t> peak_pinned_bytes{0};
  std::atomic<std::uint32_t> threads{0};
  std::array<std::atomic<const char*>, 16> logged_reasons{};

  void count_action() {
    if (acted.fetch_add(1, std::memory_order_relaxed) == 0) log_first_action();
  }
  // `reason` must be a literal. Always false, for `return status.skip(...)`.
  bool skip(const char* reason) {
    if (skip_reason.load(std::memory_order_relaxed) != reason) change_reason(reason);
    return false;
  }

 private:
  void log_first_action() const;
  void change_reason(const char* reason);
};

inline void raise_to(std::atomic<std::uint64_t>& peak, std::uint64_t value) {
  for (std::uint64_t seen = peak; seen < value && !peak.compare_exchange_weak(seen, value);) {
  }
}

FixStatus& status_of(Fix fix);

// Says in the log how often each fix has acted.
void log_fix_totals();

}  // namespace backstall::runtime
