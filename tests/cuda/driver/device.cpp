// Runs the streams' commands. Times follow from the clock, so whichever thread looks next ends the commands
// that are due, and a busy machine does not stretch a kernel. Two threads of the driver's own, which end when
// they have nothing to do, run the commands' bodies: one for the device, and one for host functions.

#include <pthread.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <condition_variable>
#include <csignal>
#include <thread>

#include "objects.hpp"

namespace test_cuda {
namespace {

constexpr std::int64_t kFlagPollNs = 200'000;
constexpr std::int64_t kIdleNs = 50'000'000;

struct Scheduler {
  std::vector<StreamPtr> busy;
  std::int64_t deadline_ns = 0;
  std::condition_variable changed;
  std::atomic<unsigned> changes = 0;
  std::array<bool, 2> has_thread{};
};
Scheduler& scheduler = *new Scheduler;
thread_local bool runs_host_functions = false;

void announce_change() {
  ++scheduler.changes;
  scheduler.changed.notify_all();
}

bool is_done(const std::shared_ptr<Command>& command) { return command->state == Command::kDone; }

void finish(Command& command) {
  if (command.context->sticky_error == CUDA_SUCCESS) command.context->sticky_error = command.work.error;
  command.state = Command::kDone;
  command.work = {};
}

void start_thread(bool for_host_functions);

// Takes a stream's first command as far as it can go now. Until it starts, end_ns is its earliest start.
void step(Command& command, std::int64_t now) {
  const bool is_skipped = command.context->sticky_error != CUDA_SUCCESS;
  if (command.state == Command::kQueued) {
    if (!std::ranges::all_of(command.after, is_done)) return;
    for (const auto& earlier : command.after) command.end_ns = std::max(command.end_ns, earlier->end_ns);
    command.after.clear();
    if (command.work.is_ready && !is_skipped) {
      command.end_ns = now;
      scheduler.deadline_ns = std::min(scheduler.deadline_ns, now + kFlagPollNs);
      if (!command.work.is_ready()) return;
    }
    command.end_ns += is_skipped ? 0 : command.work.duration_ns;
    command.state = Command::kStarted;
  }
  if (command.state != Command::kStarted) return;
  if (command.end_ns > now) {
    scheduler.deadline_ns = std::min(scheduler.deadline_ns, command.end_ns);
  } else if (command.work.body && !is_skipped) {
    command.state = Command::kRunnable;
    start_thread(command.work.is_host_function);
    announce_change();
  } else {
    finish(command);
  }
}

void advance() {
  for (bool has_moved = true; has_moved;) {
    has_moved = false;
    const std::int64_t now = now_ns();
    scheduler.deadline_ns = now + kIdleNs;
    for (const StreamPtr& stream : scheduler.busy) {
      for (auto& pending = stream->pending; !pending.empty(); pending.pop_front()) {
        step(*pending.front(), now);
        if (!is_done(pending.front())) break;
        has_moved = true;
      }
    }
    std::erase_if(scheduler.busy, [](const StreamPtr& stream) { return stream->pending.empty(); });
    if (has_moved) announce_change();
  }
}

bool run_a_body(bool of_host_function) {
  for (const StreamPtr& stream : scheduler.busy) {
    const std::shared_ptr<Command> command = stream->pending.front();
    if (command->state != Command::kRunnable || command->work.is_host_function != of_host_function) continue;
    command->state = Command::kRunning;
    {
      const Unlocked unlocked;
      command->work.body();
    }
    command->end_ns = now_ns();
    finish(*command);
    advance();
    return true;
  }
  return false;
}

// The driver's waits are no cancellation points.
void sleep_until(std::int64_t end_ns) {
  int cancellation = 0;
  pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancellation);
  std::unique_lock lock(driver_lock(), std::adopt_lock);
  scheduler.changed.wait_for(lock, std::chrono::nanoseconds(end_ns - now_ns()));
  lock.release();
  pthread_setcancelstate(cancellation, &cancellation);
}

void spin_until_a_change() {
  const unsigned seen = scheduler.changes;
  const std::int64_t end_ns = scheduler.deadline_ns;
  const Unlocked unlocked;
  while (scheduler.changes == seen && now_ns() < end_ns) {
  }
}

void serve(bool host_functions) {
  runs_host_functions = host_functions;
  const std::lock_guard lock(driver_lock());
  for (std::int64_t last_busy = now_ns(); now_ns() < last_busy + kIdleNs || !scheduler.busy.empty();) {
    advance();
    if (!scheduler.busy.empty()) last_busy = now_ns();
    if (!run_a_body(host_functions)) sleep_until(scheduler.deadline_ns);
  }
  scheduler.has_thread.at(host_functions ? 1 : 0) = false;
}

void start_thread(bool for_host_functions) {
  if (std::exchange(scheduler.has_thread.at(for_host_functions ? 1 : 0), true)) return;
  sigset_t all;
  sigset_t before;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &before);
  std::thread(serve, for_host_functions).detach();
  pthread_sigmask(SIG_SETMASK, &before, nullptr);
}

// The legacy stream and the other blocking streams of its context wait for each other.
bool follows(const Stream& stream, const Stream& other) {
  return &stream == &other || (stream.context == other.context && (stream.is_legacy || other.is_legacy) &&
                               stream.is_blocking() && other.is_blocking());
}

}  // namespace

std::shared_ptr<Command> submit(const StreamPtr& stream, Work work, Commands after) {
  if (work.is_kernel) {
    ++counter("kernels");
    const auto depth = static_cast<std::size_t>(setting("queue_depth"));
    if (stream->pending.size() >= depth)
      wait_for({stream->pending.at(stream->pending.size() - depth)}, *stream->context, false);
  }
  for (const StreamPtr& other : scheduler.busy) {
    if (follows(*stream, *other)) after.push_back(other->pending.back());
  }
  const std::int64_t now = now_ns();
  auto command = std::make_shared<Command>(
      Command{.work = std::move(work), .after = std::move(after), .context = stream->context, .end_ns = now});
  // An error must not be known yet to the call that causes it.
  if (stream->pending.empty() && command->work.error == CUDA_SUCCESS) step(*command, now);
  if (is_done(command)) return command;
  stream->pending.push_back(command);
  if (stream->pending.size() == 1) {
    scheduler.busy.push_back(stream);
    start_thread(false);
    announce_change();
  }
  return command;
}

Commands last_commands(const Stream& stream) {
  Commands last;
  for (const StreamPtr& other : scheduler.busy) {
    if (other.get() == &stream || (stream.is_legacy && follows(stream, *other)))
      last.push_back(other->pending.back());
  }
  return last;
}

Commands last_commands(const Context& context) {
  Commands last;
  for (const StreamPtr& stream : scheduler.busy) {
    if (stream->context == &context) last.push_back(stream->pending.back());
  }
  return last;
}

bool are_done(const Commands& commands) {
  advance();
  return std::ranges::all_of(commands, is_done);
}

void wait_for(const Commands& commands, const Context& context, bool may_sleep) {
  if (!are_done(commands)) {
    const bool sleeps = may_sleep || setting("spin") == 0;
    const std::int64_t start = now_ns();
    ++counter(sleeps ? "sleeping waits" : "spinning waits");
    do {
      if (sleeps) {
        sleep_until(scheduler.deadline_ns);
      } else if (!run_a_body(false)) {
        spin_until_a_change();
      }
    } while (!are_done(commands));
    if (!sleeps) counter("spin ns") += now_ns() - start;
  }
  require(context.sticky_error == CUDA_SUCCESS, context.sticky_error);
}

bool has_blocking_sync(const Context& context) { return (context.flags & CU_CTX_SCHED_BLOCKING_SYNC) != 0; }
bool is_in_host_function() { return runs_host_functions; }

}  // namespace test_cuda
