#include "runtime/recorder/samples.hpp"

#include <mutex>
#include <unordered_map>

#include "platform/clock.hpp"
#include "platform/thread.hpp"
#include "platform/thread_usage.hpp"
#include "runtime/fix_status.hpp"
#include "runtime/recorder/thread_log.hpp"
#include "runtime/threads.hpp"

namespace backstall::runtime {
namespace {

struct LastSample {
  Nanos cpu = -1;
  Nanos time = 0;
  std::string name;
};

// Ending threads write here too, or each would need a block of its own for one record.
struct Sampler {
  ProcessLog& process = per_process<ProcessLog>();
  std::mutex mutex;
  trace::Writer writer{process.file, process.clock, 0};
  std::unordered_map<platform::ThreadId, LastSample> threads;
  std::array<std::pair<std::uint64_t, const char*>, kFixes.size()> fixes{};

  void sample_thread(platform::ThreadId thread, LastSample& last, Nanos now) {
    const std::optional<Nanos> cpu = platform::cpu_time_of(thread);
    if (!cpu || *cpu == last.cpu) {
      last.time = now;
      return;
    }
    const ThreadInfo facts = thread_info(thread);
    trace::ThreadSample sample{{},           thread,          now, *cpu, facts.callback_cpu, facts.yields,
                               facts.origin, facts.started_in};
    std::string name = platform::name_of(thread);
    writer.append_texts(sample, 0, {name != last.name ? name : ""});
    last = {*cpu, now, std::move(name)};
  }

  void sample_fix(const FixInfo& fix, Nanos now) {
    const FixStatus& status = status_of(fix.fix);
    const std::pair state{status.acted.load(), status.skip_reason.load()};
    if (std::exchange(fixes.at(static_cast<std::size_t>(fix.fix)), state) == state) return;
    writer.append_texts(
        trace::FixState{
            {}, status.threads, now, state.first, status.peak_device_bytes, status.peak_pinned_bytes},
        0, {fix.name, state.second});
  }

  void sample_fixes(Nanos now) {
    for (const FixInfo& fix : kFixes) {
      if (settings().enabled(fix.fix)) sample_fix(fix, now);
    }
  }
};

}  // namespace

void sample_process() {
  auto& sampler = per_process<Sampler>();
  if (!sampler.process.file.accepts_records()) return;
  const std::lock_guard lock(sampler.mutex);
  const Nanos now = sampler.process.clock.now();
  for (const platform::ThreadId thread : platform::list_threads())
    sampler.sample_thread(thread, sampler.threads[thread], now);
  std::erase_if(sampler.threads, [now](const auto& entry) { return entry.second.time != now; });
  sampler.writer.append(trace::ThreadSample{.thread = 0, .time = now, .cpu = platform::process_cpu_time()});
  sampler.sample_fixes(now);
  sampler.writer.drop_full_extents();
}

void sample_own_thread() {
  // A forked child that never called a driver adds nothing to the recording.
  if (!exists_in_process<Sampler>()) return;
  auto& sampler = per_process<Sampler>();
  if (!sampler.process.file.accepts_records()) return;
  const std::lock_guard lock(sampler.mutex);
  const Nanos now = sampler.process.clock.now();
  sampler.sample_thread(this_thread_id(), sampler.threads[this_thread_id()], now);
  // If this is the program's last thread, there may be no later sample.
  sampler.sample_fixes(now);
}

}  // namespace backstall::runtime
