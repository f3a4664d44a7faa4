#include "backends/opengl/fixes/waits_layer.hpp"

#include <utility>

#include "backends/opengl/fixes/sleeper.hpp"
#include "backends/opengl/state/uses.hpp"
#include "platform/clock.hpp"
#include "runtime/fix_status.hpp"

namespace backstall::opengl::fixes {
namespace {

using opengl::Call;
using opengl::Effect;
using opengl::Parameter;
using opengl::Word;

// A driver that never ends the work unless it is really waited for must not hang the program.
constexpr Nanos kLongestGlSleep = 60 * kSecond;
// A read-back may need less than our fence does.
constexpr Nanos kLongestSleepBeforeRead = 250 * kMillisecond;
constexpr int kDrainsToBelieve = 2;

struct WaitBook {
  GlSleeper sleeper;
  std::uint64_t signature = 0;  // Of the work since the last wait or fence.
  std::uint64_t fence_signature = 0;
  bool has_new_work = false;
  bool newest_work_paints = false;
  std::vector<opengl::Object> newest_uses;
  // By function: how often in a row it returned only after all queued work; negative once it did not.
  std::unordered_map<api::Function, int> drains;
};

// A real wait keeps its fence alive, but our polls do not. So a deletion by another thread waits for them.
struct PolledFences {
  struct State {
    int pollers = 0;
    bool deleted = false;
  };
  std::unordered_map<Word, State> states;
};

class PolledFence {
 public:
  PolledFence(opengl::Context& context, Word sync) : context_(context), sync_(sync) {
    const std::lock_guard lock(context.group->mutex);
    ++context.group->fixed.as<PolledFences>().states[sync].pollers;
  }
  PolledFence(const PolledFence&) = delete;
  PolledFence& operator=(const PolledFence&) = delete;
  ~PolledFence() {
    std::unique_lock lock(context_.group->mutex);
    auto& states = context_.group->fixed.as<PolledFences>().states;
    if (--states.at(sync_).pollers > 0 || !states.extract(sync_).mapped().deleted) return;
    lock.unlock();
    context_.driver->delete_sync(
        reinterpret_cast<GLsync>(sync_));  // NOLINT(performance-no-int-to-ptr): it was one.
  }

  // True if a poller will do it.
  static bool hand_over_deletion(opengl::Context& context, Word sync) {
    const std::lock_guard lock(context.group->mutex);
    if (!context.group->fixed) return false;
    auto& states = context.group->fixed.as<PolledFences>().states;
    const auto found = states.find(sync);
    return found != states.end() && !std::exchange(found->second.deleted, true);
  }

 private:
  opengl::Context& context_;
  Word sync_;
};

void follow_work(opengl::Context& context, WaitBook& book, const Call& call) {
  book.signature = book.signature * 31 + context.bindings.program + call.get(Parameter::kGroupsX) * 1021 +
                   call.get(Parameter::kGroupsY) * 65537;
  book.has_new_work = true;
  book.newest_work_paints =
      call.effect == Effect::kDraw || call.effect == Effect::kCallList || call.effect == Effect::kPaint;
  opengl::list_uses(context, call, book.newest_uses);
}

Word sleeping_gl_finish(const opengl::Context& context, WaitBook& book, const Call& call) {
  const std::uint64_t key = std::exchange(book.signature, 0);
  book.has_new_work = false;
  std::optional<GlFence> fence;
  if (book.sleeper.would_sleep(key)) fence.emplace(*context.driver);
  return book.sleeper.wait(
      key, kLongestGlSleep, [&] { return fence->passed(); }, [&] { return call.invoke(); });
}

Word sleeping_client_wait(opengl::Context& context, WaitBook& book, const Call& call) {
  // A nap may last this long, so the end of a timeout is left to the driver.
  constexpr Nanos kMargin = 6 * kMillisecond;
  const Word timeout = call.get(Parameter::kTimeout);
  const std::uint64_t key = book.fence_signature + 1;
  if (timeout < static_cast<Word>(policies::kMinSleepableWait)) return call.invoke();
  if (!book.sleeper.would_sleep(key)) return book.sleeper.wait(key, 0, {}, [&] { return call.invoke(); });
  std::optional<PolledFence> polled;
  if (!runtime::catch_all([&] { polled.emplace(context, call.get(Parameter::kSync)); })) return call.invoke();
  // The first look has the program's flags, so it flushes if that was asked for, and fails as the call would.
  const Nanos start = platform::monotonic_time();
  Call look = call;
  look.set(Parameter::kTimeout, 0);
  Word result = look.invoke();
  if (result != GL_TIMEOUT_EXPIRED) return result;
  look.set(Parameter::kFlags, 0);
  const Nanos limit = static_cast<Nanos>(std::min<Word>(timeout, kLongestGlSleep));
  // By reference, as a std::function of so many captures would allocate, and could throw.
  const auto wait_the_rest = [&] {
    const auto spent = static_cast<Word>(platform::monotonic_time() - start);
    look.set(Parameter::kTimeout,
             timeout == GL_TIMEOUT_IGNORED ? timeout : timeout - std::min(timeout, spent));
    return look.invoke();
  };
  result = book.sleeper.wait(
      key, limit - std::min(kMargin, limit / 8), [&] { return look.invoke() != GL_TIMEOUT_EXPIRED; },
      std::cref(wait_the_rest));
  return result == GL_ALREADY_SIGNALED ? GL_CONDITION_SATISFIED : result;
}

Word sleeping_query_read(WaitBook& book, const Call& call) {
  // Wide enough for each of the functions, and left alone by one that fails.
  std::uint64_t available = 2;
  Call look = call;
  look.set(Parameter::kProperty, GL_QUERY_RESULT_AVAILABLE);
  look.set(Parameter::kData, reinterpret_cast<std::uintptr_t>(&available));
  bool refused = false;
  const auto done = [&] {
    available = 2;
    look.invoke();
    refused = available == 2;
    return available != GL_FALSE;
  };
  return book.sleeper.wait(2, kLongestGlSleep, done, [&] { return refused ? 0 : call.invoke(); });
}

// A program that reads an older buffer while newer work runs must not be made to wait for that work.
bool reads_newest_work(opengl::Context& context, const WaitBook& book, const Call& call) {
  if (!book.has_new_work) return false;
  if (call.effect == Effect::kReadPixels) return book.newest_work_paints;
  const opengl::Object object = call.effect == Effect::kReadTexture ? context.bindings.texture_of(call)
                                                                    : context.bindings.buffer_of(call);
  return std::ranges::find(book.newest_uses, object) != book.newest_uses.end();
}

Word sleeping_read_back(opengl::Context& context, WaitBook& book, const Call& call) {
  int* drains = nullptr;
  if (!reads_newest_work(context, book, call) ||
      !runtime::catch_all([&] { drains = &book.drains[call.function]; }) || *drains < 0)
    return call.invoke();
  book.has_new_work = false;
  const std::uint64_t key = std::exchange(book.signature, 0) + 3;
  if (*drains < kDrainsToBelieve) {
    const GlFence fence(*context.driver);
    if (fence.passed()) return call.invoke();
    const Word result = call.invoke();
    // The fence lies before the call's own work, but a driver may notice it a moment later.
    const bool drained =
        policies::sleep_until({.give_up_after = 50 * kMicrosecond}, [&] { return fence.passed(); }).ended;
    *drains = drained ? *drains + 1 : -1;
    return result;
  }
  // Waiting for the fence apart from the copy tells how long the wait is.
  const GlFence fence(*context.driver);
  book.sleeper.wait(
      key, kLongestSleepBeforeRead, [&] { return fence.passed(); },
      [&] { return fence.wait_in_driver(kLongestSleepBeforeRead); });
  return call.invoke();
}

bool may_sleep_in(const opengl::Context& context) {
  runtime::FixStatus& status = runtime::status_of(Fix::kWaits);
  if (context.driver->fence_sync == nullptr) return status.skip("the OpenGL context has no fences");
  if (context.driver->is_software && !settings().forced(Fix::kWaits))
    return status.skip("a software renderer may be working in its waits");
  return context.takes_our_calls();
}

}  // namespace

Word sleep_in_gl_waits(opengl::Context* context, const Call& call) {
  const trace::Operation operation = api::operation_of(call.function);
  if (call.effect == Effect::kDeleteFence)
    return PolledFence::hand_over_deletion(*context, call.get(Parameter::kSync)) ? 0 : call.invoke();
  if (operation != trace::Operation::kWait && !trace::enqueues(operation)) return call.invoke();
  WaitBook* book = nullptr;
  const bool reads_back = opengl::reads_back(context->bindings, call);
  const bool is_work =
      operation == trace::Operation::kLaunch ||
      (operation == trace::Operation::kCommand && call.effect != Effect::kUnmap) ||
      (!reads_back && (call.effect == Effect::kReadPixels || call.effect == Effect::kReadTexture));
  const bool booked = runtime::catch_all([&] {
    book = &context->fixed.as<WaitBook>();
    if (is_work) follow_work(*context, *book, call);
    if (call.effect == Effect::kFence) book->fence_signature = std::exchange(book->signature, 0);
  });
  const bool waits = reads_back || call.effect == Effect::kFinish || call.effect == Effect::kAwaitFence;
  if (!booked || !waits || !may_sleep_in(*context)) return call.invoke();
  switch (call.effect) {
    case Effect::kFinish: return sleeping_gl_finish(*context, *book, call);
    case Effect::kAwaitFence: return sleeping_client_wait(*context, *book, call);
    case Effect::kReadQuery: return sleeping_query_read(*book, call);
    default: return sleeping_read_back(*context, *book, call);
  }
}

}  // namespace backstall::opengl::fixes
