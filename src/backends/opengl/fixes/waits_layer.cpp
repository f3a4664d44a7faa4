#include "backends/opengl/fixes/waits_layer.hpp"

#include <algorithm>
#include <optional>
#include <unordered_map>
#include <utility>
#include <vector>

#include "backends/opengl/fixes/fences.hpp"
#include "backends/opengl/fixes/sleeper.hpp"
#include "backends/opengl/state/uses.hpp"
#include "runtime/fix_status.hpp"

namespace backstall::opengl::fixes {
namespace {

// After this long the wait goes to the driver, in case the driver ends the work only when it is waited for.
constexpr Nanos kMaxSleepingWait = 60 * kSecond;
// Our fence covers all queued work, and a read-back may need only part of it. This bounds the loss.
constexpr Nanos kMaxWaitBeforeRead = 250 * kMillisecond;
// A function must be seen to wait for all queued work this many times before Backstall sleeps in it.
constexpr int kMinFullWaits = 2;

// A wait's key is the signature of its work plus one of these, so that each kind has a history of its own.
enum KeyOffset : std::uint64_t { kFinishKey, kFenceKey, kQueryKey, kReadBackKey };

// Whether the call queues work on the device that a later wait may be for.
bool queues_work(const Call& call, trace::Operation operation, bool is_read_back) {
  return operation == trace::Operation::kLaunch ||
         (operation == trace::Operation::kCommand && call.effect != Effect::kUnmap) ||
         (!is_read_back && (call.effect == Effect::kReadPixels || call.effect == Effect::kReadTexture));
}

}  // namespace

// What the layer keeps for each context.
struct WaitsLayer::State {
  State(bool forced, const policies::Clock& clock) : sleeper(forced, clock) {}

  void add_work(Context& context, const Call& call) {
    signature = signature * 31 + context.bindings.program + call.get(Parameter::kGroupsX) * 1021 +
                call.get(Parameter::kGroupsY) * 65537;
    has_new_work = true;
    newest_work_renders = api::renders(call.effect);
    list_uses(context, call, newest_uses);
  }

  [[nodiscard]] bool reads_newest_work(const Bindings& bindings, const Call& call) const {
    if (!has_new_work) return false;
    if (call.effect == Effect::kReadPixels) return newest_work_renders;
    const Object object =
        call.effect == Effect::kReadTexture ? bindings.texture_of(call) : bindings.buffer_of(call);
    return std::ranges::find(newest_uses, object) != newest_uses.end();
  }

  Sleeper sleeper;
  std::uint64_t signature = 0;        // A hash of the work since the last wait or fence.
  std::uint64_t fence_signature = 0;  // That of the work before the program's last fence.
  bool has_new_work = false;
  bool newest_work_renders = false;
  std::vector<Object> newest_uses;
  // For each function that reads back: how often it returned only after all queued work had ended, or -1 if
  // it has ever returned sooner.
  std::unordered_map<api::Function, int> full_waits;
};

Word WaitsLayer::handle(Context* context, const Call& call) {
  if (context == nullptr) return forward(context, call);
  if (call.effect == Effect::kDeleteFence)
    return PolledFence::defer_deletion(*context, call.get(Parameter::kSync)) ? 0 : forward(context, call);
  const trace::Operation operation = api::operation_of(call.function);
  if (operation != trace::Operation::kWait && !trace::enqueues(operation)) return forward(context, call);
  State* state = nullptr;
  const bool is_read_back = reads_back(context->bindings, call);
  const bool tracked = runtime::catch_all([&] {
    state = &context->waits.as<State>(forced_, clock_);
    if (queues_work(call, operation, is_read_back)) state->add_work(*context, call);
    if (call.effect == Effect::kFence) state->fence_signature = std::exchange(state->signature, 0);
  });
  const bool waits = is_read_back || call.effect == Effect::kFinish || call.effect == Effect::kAwaitFence;
  if (!tracked || !waits || !may_sleep_in(*context)) return forward(context, call);
  switch (call.effect) {
    case Effect::kFinish: return finish(*context, *state, call);
    case Effect::kAwaitFence: return wait_for_fence(*context, *state, call);
    case Effect::kReadQuery: return read_query(*context, *state, call);
    default: return read_back(*context, *state, call);
  }
}

bool WaitsLayer::may_sleep_in(const Context& context) const {
  runtime::FixStatus& status = runtime::status_of(Fix::kWaits);
  if (context.driver->fence_sync == nullptr) return status.skip("the OpenGL context has no fences");
  if (context.driver->is_software && !forced_)
    return status.skip("a software renderer may be working in its waits");
  return context.allows_own_calls();
}

Word WaitsLayer::finish(Context& context, State& state, const Call& call) {
  const std::uint64_t key = std::exchange(state.signature, 0) + kFinishKey;
  state.has_new_work = false;
  if (!state.sleeper.should_sleep(key))
    return state.sleeper.measure(key, [&] { return forward(&context, call); });
  const OwnFence fence(*context.driver);
  state.sleeper.sleep_until(key, kMaxSleepingWait, [&] { return fence.is_signalled(); });
  return forward(&context, call);
}

Word WaitsLayer::wait_for_fence(Context& context, State& state, const Call& call) {
  // One sleep may last this long, so the last part of a timeout is left to the driver.
  constexpr Nanos kMargin = 6 * kMillisecond;
  const Word timeout = call.get(Parameter::kTimeout);
  const std::uint64_t key = state.fence_signature + kFenceKey;
  if (timeout < static_cast<Word>(policies::kMinSleepableWait)) return forward(&context, call);
  if (!state.sleeper.should_sleep(key))
    return state.sleeper.measure(key, [&] { return forward(&context, call); });
  std::optional<PolledFence> polled;
  if (!runtime::catch_all([&] { polled.emplace(context, call.get(Parameter::kSync)); }))
    return forward(&context, call);

  // The first poll has the program's flags, so it flushes if that was asked for, and fails as the call would.
  const Nanos start = clock_.now();
  Call poll = call;
  poll.set(Parameter::kTimeout, 0);
  if (const Word result = forward(&context, poll); result != GL_TIMEOUT_EXPIRED) return result;
  poll.set(Parameter::kFlags, 0);
  const Nanos limit = static_cast<Nanos>(std::min<Word>(timeout, kMaxSleepingWait));
  state.sleeper.sleep_until(key, limit - std::min(kMargin, limit / 8),
                            [&] { return forward(&context, poll) != GL_TIMEOUT_EXPIRED; });

  const auto spent = static_cast<Word>(clock_.now() - start);
  poll.set(Parameter::kTimeout, timeout == GL_TIMEOUT_IGNORED ? timeout : timeout - std::min(timeout, spent));
  const Word result = forward(&context, poll);
  // The fence was not signalled when the program made its call.
  return result == GL_ALREADY_SIGNALED ? GL_CONDITION_SATISFIED : result;
}

Word WaitsLayer::read_query(Context& context, State& state, const Call& call) {
  // Neither GL_TRUE nor GL_FALSE. A call that fails leaves it in place.
  constexpr std::uint64_t kUnanswered = 2;
  std::uint64_t available = 0;  // Wide enough for each of the glGetQueryObject functions.
  Call poll = call;
  poll.set(Parameter::kProperty, GL_QUERY_RESULT_AVAILABLE);
  poll.set(Parameter::kData, reinterpret_cast<std::uintptr_t>(&available));
  const auto done = [&] {
    available = kUnanswered;
    forward(&context, poll);
    return available != GL_FALSE;
  };
  // A poll that failed has raised the error that the program's call would, so that call is left out.
  return state.sleeper.wait(kQueryKey, kMaxSleepingWait, done,
                            [&] { return available == kUnanswered ? 0 : forward(&context, call); });
}

Word WaitsLayer::read_back(Context& context, State& state, const Call& call) {
  int* full_waits = nullptr;
  // A program that reads an older buffer while newer work runs must not be made to wait for that work.
  if (!state.reads_newest_work(context.bindings, call) ||
      !runtime::catch_all([&] { full_waits = &state.full_waits[call.function]; }) || *full_waits < 0)
    return forward(&context, call);
  state.has_new_work = false;
  const std::uint64_t key = std::exchange(state.signature, 0) + kReadBackKey;
  const OwnFence fence(*context.driver);
  const auto is_signalled = [&] { return fence.is_signalled(); };
  if (*full_waits >= kMinFullWaits) {
    // Waiting for the fence first measures the wait without the time of the copy.
    state.sleeper.wait(key, kMaxWaitBeforeRead, is_signalled, [&] { return fence.wait(kMaxWaitBeforeRead); });
    return forward(&context, call);
  }
  // Find out whether this function waits for all queued work.
  if (fence.is_signalled()) return forward(&context, call);
  const Word result = forward(&context, call);
  const platform::SavedErrorState saved;
  // The fence comes before the call's own work, but a driver may signal it a moment after the call returns.
  const bool waited = policies::sleep_until({.give_up_after = 50 * kMicrosecond}, is_signalled, clock_).ended;
  *full_waits = waited ? *full_waits + 1 : -1;
  return result;
}

}  // namespace backstall::opengl::fixes
