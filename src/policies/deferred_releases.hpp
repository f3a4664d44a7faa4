// Holds releases that would block, and makes them once the work has ended or before the next allocation.

#pragma once

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <mutex>
#include <optional>
#include <utility>
#include <vector>

#include "policies/backoff.hpp"
#include "policies/gain_meter.hpp"
#include "policies/release_behavior.hpp"

namespace backstall::policies {

// `Backend` provides the following, and is never called with this class's lock held.
//   Object, Context   a memory object's handle, and a pointer to a context's state
//   Fence             with passed(), is_valid() and sleep_until_passed(schedule)
//   fence_behind_all_work(context), is_released(context), release(object), now()
template <class Backend>
class DeferredReleases {
 public:
  using Object = typename Backend::Object;
  using Context = typename Backend::Context;

  // Takes no lock.
  [[nodiscard]] bool holds_any() const { return holds_any_; }

  // Whether allocations have waited so long for work that was enqueued after a release that holding is a
  // loss. A loss is forgotten once it has become as small a share of the time as probes may cost.
  [[nodiscard]] bool has_cost_too_much(Nanos now) const {
    return loss_forgotten_at_ - now > 20 * kMillisecond * kTimePerProbeCost;
  }

  // Returns the bytes that are now held in all. Nothing if the caller must make the release itself, because
  // the work has ended or cannot be watched.
  std::optional<std::uint64_t> defer(const Backend& backend, Object object, std::uint64_t bytes,
                                     Context context, const ReleaseBehavior& behavior) {
    Batch batch{context, &behavior, {object}, bytes, backend.fence_behind_all_work(context)};
    if (batch.work_at_release.passed() || !batch.work_at_release.is_valid()) return std::nullopt;
    // The newest fence also covers the work before the older ones.
    for (Batch& older : take([&](const Context& other) { return other == context; })) {
      // Copy the shorter list, or a long series of releases would take quadratic time.
      if (older.objects.size() > batch.objects.size()) batch.objects.swap(older.objects);
      batch.objects.insert(batch.objects.end(), older.objects.begin(), older.objects.end());
      batch.bytes += older.bytes;
    }
    return keep(std::move(batch));
  }

  // Makes the releases in the contexts that `matches` accepts, and sleeps where they would block. Returns
  // whether there were any.
  template <class Predicate>
  bool drain(const Backend& backend, Predicate&& matches) {
    std::vector<Batch> taken = take(matches);
    for (Batch& batch : taken) {
      if (batch.behavior->blocks() == Verdict::kYes)
        batch.work_at_release.sleep_until_passed({.give_up_after = kMaxOwnWait});
      // Later work may be waiting for something that the program has yet to do. Keeping the memory then does
      // less harm than a release that hangs.
      if (may_wait_for_context(batch) && later_work_is_stuck(backend, batch) &&
          !backend.is_released(batch.context)) {
        keep(std::move(batch));
      } else {
        release_all(backend, batch);
      }
    }
    return !taken.empty();
  }

  // Makes only the releases that will not block.
  void drain_idle(const Backend& backend) {
    for (Batch& batch : take([](const Context&) { return true; })) {
      const bool idle =
          batch.work_at_release.passed() &&
          (!may_wait_for_context(batch) || backend.fence_behind_all_work(batch.context)
                                               .sleep_until_passed({.give_up_after = 30 * kMicrosecond}));
      if (idle) {
        release_all(backend, batch);
      } else {
        keep(std::move(batch));
      }
    }
  }

 private:
  // The objects of one context that the program has released and the driver has not.
  struct Batch {
    Context context;
    const ReleaseBehavior* behavior;
    std::vector<Object> objects;
    std::uint64_t bytes;
    typename Backend::Fence work_at_release;  // What the program's own release would have waited for.
    bool taken = false;
  };

  static bool may_wait_for_context(const Batch& batch) {
    return batch.behavior->blocks() == Verdict::kYes && batch.behavior->waits_for_context() != Verdict::kNo;
  }

  static void release_all(const Backend& backend, const Batch& batch) {
    for (Object object : batch.objects) backend.release(object);
  }

  bool later_work_is_stuck(const Backend& backend, const Batch& batch) {
    const Nanos start = backend.now();
    auto later_work = backend.fence_behind_all_work(batch.context);
    const bool stuck =
        !later_work.sleep_until_passed({.give_up_after = kMaxOwnWait}) && later_work.is_valid();
    if (const Nanos waited = backend.now() - start; waited > kMillisecond)
      loss_forgotten_at_ = std::max<Nanos>(loss_forgotten_at_, start) + waited * kTimePerProbeCost;
    return stuck;
  }

  // Batches leave the list while they are worked on, so that no lock is held while the driver is called.
  template <class Predicate>
  std::vector<Batch> take(Predicate&& matches) {
    std::vector<Batch> taken;
    if (!holds_any_) return taken;
    const std::lock_guard lock(mutex_);
    for (Batch& batch : batches_) {
      if (!matches(batch.context)) continue;
      taken.push_back(std::move(batch));
      batch.taken = true;  // NOLINT(bugprone-use-after-move): this marks the moved-from batch for removal.
    }
    std::erase_if(batches_, [](const Batch& batch) { return batch.taken; });
    holds_any_ = !batches_.empty();
    return taken;
  }

  std::uint64_t keep(Batch batch) {
    const std::lock_guard lock(mutex_);
    batches_.push_back(std::move(batch));
    holds_any_ = true;
    std::uint64_t bytes = 0;
    for (const Batch& each : batches_) bytes += each.bytes;
    return bytes;
  }

  std::mutex mutex_;
  std::vector<Batch> batches_;
  std::atomic<bool> holds_any_{false};
  std::atomic<Nanos> loss_forgotten_at_{0};
};

}  // namespace backstall::policies
