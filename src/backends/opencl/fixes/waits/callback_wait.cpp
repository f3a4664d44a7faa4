#include "backends/opencl/fixes/waits/callback_wait.hpp"

#include <algorithm>
#include <array>
#include <atomic>
#include <cstdint>
#include <thread>

#include "backends/opencl/device/sleeping_wait.hpp"
#include "platform/wait_on_address.hpp"
#include "runtime/threads.hpp"

namespace backstall::opencl::fixes {
namespace {

using Outcome = policies::CallbackTrust::Outcome;

// A callback may come long after its wait, or never. So it owns no memory, and only writes its wait's number
// into one of a few slots. If two waits share a slot, one callback at worst seems late.
class CompletionSignal {
 public:
  bool attach(const api::Table& cl, cl_event event) const {
    // NOLINTNEXTLINE(performance-no-int-to-ptr)
    void* number = reinterpret_cast<void*>(std::uintptr_t{number_});
    return cl.clSetEventCallback(event, CL_COMPLETE, on_completion, number) == CL_SUCCESS;
  }

  [[nodiscard]] bool has_come() const { return slot_of(number_).number == number_; }
  // A driver that calls back only from inside a poll would never wake a sleeping thread.
  [[nodiscard]] bool came_on_this_thread() const {
    return slot_of(number_).thread == runtime::this_thread_id();
  }

  void sleep(Nanos limit) const {
    const std::atomic<std::uint32_t>& word = slot_of(number_).number;
    if (const std::uint32_t seen = word; seen != number_) platform::sleep_on(word, seen, limit);
  }

  [[nodiscard]] bool comes_within(Nanos limit) const {
    const Nanos deadline = platform::monotonic_time() + limit;
    while (!has_come() && platform::monotonic_time() < deadline) std::this_thread::yield();
    return has_come();
  }

 private:
  struct Slot {
    std::atomic<std::uint32_t> number{0};
    std::atomic<platform::ThreadId> thread{0};
  };

  static Slot& slot_of(std::uint32_t number) {
    static constinit std::array<Slot, 256> slots;
    return slots[number % slots.size()];
  }

  static void CL_CALLBACK on_completion(cl_event /*event*/, cl_int /*status*/, void* data) {
    const auto number = static_cast<std::uint32_t>(reinterpret_cast<std::uintptr_t>(data));
    Slot& slot = slot_of(number);
    slot.thread = runtime::this_thread_id();
    slot.number = number;
    platform::wake_all(slot.number);
  }

  static inline std::atomic<std::uint32_t> last_number{0};
  std::uint32_t number_ = ++last_number;
};

Outcome judge_callback(const CompletionSignal& signal, const policies::Observed& polled) {
  const Nanos allowed = policies::CallbackTrust::allowed_lag(polled.seen_done);
  if (!polled.ended || polled.last_seen_pending == 0) return Outcome::kUnknown;
  if (!signal.comes_within(allowed) || signal.came_on_this_thread()) return Outcome::kLate;
  // After a long gap between two polls, nobody knows when the work ended.
  return polled.seen_done - polled.last_seen_pending <= allowed ? Outcome::kPrompt : Outcome::kUnknown;
}

CallbackWait sleep_until_callback(const api::Table& cl, cl_event event, const CompletionSignal& signal,
                                  const policies::WaitForecast& forecast) {
  const Nanos start = platform::monotonic_time();
  const Nanos overdue_at = forecast.usual_length + forecast.usual_length / 4;
  Nanos elapsed = 0;
  bool is_woken = signal.has_come();
  while (!is_woken && !api::has_ended(cl, event)) {
    if (elapsed >= forecast.schedule.give_up_after) return {{elapsed, elapsed, false}, Outcome::kUnknown};
    signal.sleep(std::max({overdue_at - elapsed, elapsed / 16, kMillisecond}));
    is_woken = signal.has_come();
    elapsed = platform::monotonic_time() - start;
  }
  return {{elapsed, elapsed}, is_woken || elapsed == 0 ? Outcome::kUnknown : Outcome::kOverslept};
}

}  // namespace

CallbackWait wait_with_callback(const api::Table& cl, cl_event event, policies::CallbackTrust::Use use,
                                const policies::WaitForecast& forecast) {
  const CompletionSignal signal;
  const bool is_attached = signal.attach(cl, event);
  if (is_attached && use == policies::CallbackTrust::Use::kSleep)
    return sleep_until_callback(cl, event, signal, forecast);
  const policies::Observed polled = device::sleep_until_ended(cl, {&event, 1}, forecast.schedule);
  return {polled, is_attached ? judge_callback(signal, polled) : Outcome::kRefused};
}

}  // namespace backstall::opencl::fixes
