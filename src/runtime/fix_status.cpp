#include "runtime/fix_status.hpp"

#include "settings/debug_log.hpp"

namespace backstall::runtime {
namespace {

struct FixStatuses {
  FixStatuses() {
    for (const FixInfo& fix : kFixes) all.at(static_cast<std::size_t>(fix.fix)).name = fix.name;
  }
  std::array<FixStatus, kFixes.size()> all;
};

}  // namespace

void FixStatus::log_first_action() const {
  catch_all([this] { log_line({name, ": acts for the first time"}); });
}

void FixStatus::change_reason(const char* reason) {
  skip_reason.store(reason, std::memory_order_relaxed);
  if (log_path().empty() || *reason == '\0') return;
  // Two reasons may take turns in a loop, so each is logged once.
  for (std::atomic<const char*>& logged : logged_reasons) {
    const char* known = nullptr;
    if (logged.compare_exchange_strong(known, reason))
      catch_all([&] { log_line({name, ": stands aside, as ", reason}); });
    if (known == nullptr || known == reason) return;
  }
}

FixStatus& status_of(Fix fix) { return per_process<FixStatuses>().all.at(static_cast<std::size_t>(fix)); }

void log_fix_totals() {
  for (const FixInfo& fix : kFixes) {
    if (!settings().enabled(fix.fix)) continue;
    const std::uint64_t count = status_of(fix.fix).acted;
    log_line({fix.name, ": acted ", std::to_string(count), count == 1 ? " time in all" : " times in all"});
  }
}

}  // namespace backstall::runtime
