#include "runtime/recorder/thread_log.hpp"

#include "platform/thread.hpp"
#include "runtime/threads.hpp"
#include "settings/settings.hpp"

namespace backstall::runtime {
namespace {

bool attached_as_layer = false;

// Where the processor's counter cannot be used, reading the clock may be a system call.
Nanos cost_of_reading(const platform::RunClock& clock) {
  constexpr int kReadings = 8;
  Nanos least = kSecond;
  for (int attempt = 0; attempt < 4; ++attempt) {
    const Nanos began = clock.now();
    Nanos ended = began;
    for (int reading = 0; reading < kReadings; ++reading) ended = clock.now();
    least = std::min(least, (ended - began) / kReadings);
  }
  return least;
}

}  // namespace

void set_attached_as_layer(bool as_layer) { attached_as_layer = as_layer; }

ProcessLog::ProcessLog()
    : clock(settings().clock),
      file(settings().spool, attached_as_layer),
      // Two readings, and about as much as one more for the record.
      quick_call_cost(3 * cost_of_reading(clock)) {
  if (settings().duration > 0 && clock.now() > settings().duration) file.stop(trace::StopCause::kTimeIsUp);
}

ThreadLog::ThreadLog(ProcessLog& owner)
    : process(owner), thread(this_thread_id()), writer(owner.file, owner.clock, thread) {}

ThreadLog* ThreadLog::create() noexcept {
  static const platform::ThreadExitHook kExitHook([](void* /*log*/) { destroy(); });
  catch_all([] {
    auto& process = per_process<ProcessLog>();
    const std::lock_guard lock(process.threads_mutex);
    own = &process.threads.emplace_front(process);
    own->place_ = process.threads.begin();
    kExitHook.arm(own);
  });
  return own;
}

void ThreadLog::destroy() noexcept {
  ThreadLog* log = std::exchange(own, nullptr);
  if (log == nullptr) return;
  catch_all([log] {
    log->writer.finish();
    const std::lock_guard lock(log->process.threads_mutex);
    log->process.threads.erase(log->place_);
  });
}

bool ThreadLog::is_only_one() {
  if (own == nullptr) return false;
  const std::unique_lock lock(own->process.threads_mutex, std::try_to_lock);
  return lock && own->process.threads.size() == 1;
}

void record_error(std::string_view text) {
  if (!exists_in_process<ProcessLog>()) return;
  trace::ProcessFile& file = per_process<ProcessLog>().file;
  file.note_problem(trace::Problem::kError, text);
  if (disabled()) file.stop(trace::StopCause::kInternalError);
}

}  // namespace backstall::runtime
