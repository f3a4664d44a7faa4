// What a RunBuilder keeps while it builds a run, and how it writes calls and commands as records.

#pragma once

#include <algorithm>
#include <map>
#include <span>
#include <stdexcept>
#include <string_view>
#include <utility>

#include "model/channels.hpp"
#include "model/imported.hpp"
#include "run_builder.hpp"
#include "synthetic_functions.hpp"
#include "trace/recording.hpp"

namespace backstall::synthetic {

using trace::Id;

inline constexpr std::uint32_t kFirstThreadId = 100;
inline constexpr std::uint64_t kFarApart = std::uint64_t{1} << 36;

// The function that each API has for some purpose.
struct UsualFunctions {
  const char* opencl = nullptr;
  const char* opengl = nullptr;
  const char* acme = nullptr;
  const char* cuda = nullptr;
};

// The tail of a record.
template <class T>
std::string tail_of(const std::vector<T>& values) {
  if (values.empty()) return {};
  return {reinterpret_cast<const char*>(values.data()), values.size() * sizeof(T)};
}

inline std::string texts(std::initializer_list<std::string_view> all) {
  std::string tail;
  for (const std::string_view text : all) tail.append(text).push_back('\0');
  return tail;
}

// Holds the records in memory, one block for each thread of each process.
class MemoryRecording final : public trace::Recording {
 public:
  struct ThreadKey {
    std::uint32_t process = 0;
    std::uint32_t id = kFirstThreadId;
    auto operator<=>(const ThreadKey&) const = default;
  };

  template <class Record>
  void write(ThreadKey thread, Record record, std::string_view tail) {
    const std::size_t size =
        (sizeof record + tail.size() + trace::kRecordAlignment - 1) & ~(trace::kRecordAlignment - 1);
    record.header = {Record::kKind, 0, static_cast<std::uint16_t>(size)};
    std::string& block = blocks_[thread];
    block.append(reinterpret_cast<const char*>(&record), sizeof record).append(tail);
    block.append(size - sizeof record - tail.size(), '\0');
  }

  [[nodiscard]] const trace::Manifest& manifest() const override { return facts; }
  [[nodiscard]] const trace::FunctionTable& functions() const override { return function_table(); }

  [[nodiscard]] trace::Losses for_each_block(const BlockVisitor& visit) const override {
    for (const auto& [thread, records] : blocks_) {
      visit(thread.process, {{.thread = thread.id}, std::as_bytes(std::span(records))}, 1);
      visit(thread.process, {{.thread = thread.id, .stop_cause = stop_cause, .time = *facts.wall}, {}}, 1);
    }
    return {};
  }

  trace::Manifest facts{.wall = 0, .result = platform::ProcessResult{}};
  trace::StopCause stop_cause = trace::StopCause::kNone;

 private:
  std::map<ThreadKey, std::string> blocks_;
};

struct RunBuilder::State {
  struct QueueState {
    Api api = Api::kOpenCl;
    std::string device_key;
    Id device = 0;
    std::vector<Nanos> ends;  // Of its commands.
    [[nodiscard]] Nanos idle_at() const { return ends.empty() ? 0 : ends.back(); }
  };
  struct MemoryState {
    std::uint64_t bytes = 0;
    MemoryKind kind = MemoryKind::kBuffer;
    Id last_use = 0;
    Nanos last_use_end = 0;
  };

  MemoryRecording recording;
  MemoryRecording::ThreadKey thread;
  std::map<MemoryRecording::ThreadKey, Nanos> cpu_clocks;
  Nanos now = kUs;  // The loader takes a time of 0 for an unknown one.
  Id last_id = 0;
  Id queue = 0;
  Id stack = 0;
  Id kernel = 0;  // Every launch runs this one.
  Id build = 0;
  Id context = 0;
  std::map<std::pair<Id, std::uint32_t>, Id> variants;  // By build and work-group size.
  std::vector<Id> leaked_events;
  std::map<MemoryRecording::ThreadKey, Nanos> last_quick_calls;
  std::map<Id, QueueState> queues;
  std::map<Memory, MemoryState> memory;
  model::ChannelGraph channel_graph;
  std::optional<model::Imported> imported;

  template <class Record>
  void write(const Record& record, std::string_view tail = {}) {
    recording.write(thread, record, tail);
  }

  void last_until(Nanos time) { recording.facts.wall = std::max(*recording.facts.wall, time); }

  void advance(Nanos time, Nanos cpu) {
    now += time;
    cpu_clocks[thread] += cpu;
    last_until(now);
  }

  [[nodiscard]] bool is_opengl() const { return queues.at(queue).api == Api::kOpenGl; }

  const char* choose(const char* named, const UsualFunctions& usual) const {
    if (named != nullptr) return named;
    if (queues.at(queue).api == Api::kAcme) return usual.acme;
    if (queues.at(queue).api == Api::kCuda) return usual.cuda;
    return is_opengl() ? usual.opengl : usual.opencl;
  }

  [[nodiscard]] Nanos until_idle() const { return std::max<Nanos>(queues.at(queue).idle_at() - now, 0); }

  void write_call(const char* function, Nanos time, Nanos cpu, const char* error = nullptr,
                  std::uint32_t page_faults = 0) {
    const platform::SystemDescription& system = recording.facts.system;
    const Nanos step = std::max<Nanos>(system.cpu_clock_resolution, 1);
    const Nanos clock = (cpu_clocks[thread] + cpu) / step * step;
    write(trace::Call{.function = function_id(function),
                      .sleeps = static_cast<std::uint16_t>(
                          cpu < time && system.can_measure(platform::SystemDescription::kSleeps)),
                      .start = now,
                      .duration = time,
                      .cpu = clock - cpu_clocks[thread] / step * step,
                      .cpu_clock = clock,
                      .page_faults = page_faults,
                      .status = status_of(error),
                      .stack = stack});
    advance(time, cpu);
  }

  void write_call(const Call& call, const UsualFunctions& usual) {
    const Nanos time = call.drains_queue ? until_idle() : call.time;
    write_call(choose(call.function, usual), time, time * call.cpu_percent / 100, call.error);
  }

  void write_quick_call(const char* function, Nanos time) {
    const Nanos gap = now - std::exchange(last_quick_calls[thread], now);
    write(trace::QuickCall{.function = function_id(function),
                           .gap = static_cast<std::uint32_t>(gap),
                           .duration = trace::ShortDuration::encode(time)});
    advance(time, time);
  }

  Id variant_of(const Launch& launch) {
    Id& id = variants[{build, launch.group}];
    if (id != 0) return id;
    id = ++last_id;
    write(trace::KernelVariant{.id = id,
                               .kernel = kernel,
                               .build = build,
                               .flags = launch.group == 0 ? trace::KernelVariant::kDriverChoosesGroups : 0U,
                               .local_size = {launch.group, 1, 1},
                               .max_group_size = 256,
                               .group_multiple = 32});
    return id;
  }

  // Follows the record of the command's call, which began at `call_start` and has just returned.
  Id write_command(trace::Command command, std::vector<Id> references, const std::vector<Memory>& uses,
                   Nanos call_start, Nanos start, Nanos end, const char* error = nullptr) {
    command.id = ++last_id;
    command.queue = queue;
    command.flags |= trace::Command::kTimed;
    command.wait_count = static_cast<std::uint16_t>(references.size());
    command.use_count = static_cast<std::uint16_t>(uses.size());
    for (const Memory use : uses) {
      references.push_back(static_cast<Id>(use));
      memory.at(use).last_use = command.id;
      memory.at(use).last_use_end = end;
    }
    write(command, tail_of(references));
    // With these stamps the loader finds that the device's clock equals the host's.
    const Nanos queued =
        (command.flags & trace::Command::kBlocking) != 0 ? call_start : (call_start + now) / 2;
    write(trace::Timing{.command = command.id,
                        .status = status_of(error),
                        .queued = static_cast<std::uint64_t>(queued),
                        .start = static_cast<std::uint64_t>(start),
                        .end = static_cast<std::uint64_t>(end)});
    if ((command.flags & trace::Command::kUnordered) == 0) queues.at(queue).ends.push_back(end);
    last_until(end);
    return command.id;
  }

  void write_transfer(Id owner, Memory object, trace::Transfer::Direction direction, const Copy& copy) {
    const HostRows host = copy.host.value_or(HostRows{owner * kFarApart, memory.at(object).bytes});
    const std::uint64_t pitch = std::max(host.pitch, host.row_bytes);
    write(trace::Transfer{.owner = owner,
                          .memory = static_cast<Id>(object),
                          .direction = direction,
                          .pinned = static_cast<std::uint8_t>(copy.pinned),
                          .element_size = host.pixel_bytes,
                          .host_address = kFarApart + host.offset,
                          .row_bytes = host.row_bytes,
                          .rows = host.rows,
                          .slices = 1,
                          .host_row_pitch = pitch,
                          .host_slice_pitch = pitch * host.rows});
    if (copy.content != 0)
      write(trace::Digest{
          .owner = owner, .sample = copy.content, .full = {copy.hashed ? copy.content : 0, copy.variant}});
  }

  // An OpenGL transfer waits only for its object, not for the queue. OpenGL has no blocking upload either.
  void transfer(const char* function, Memory object, trace::Transfer::Direction direction, const Copy& copy) {
    const MemoryState before = memory.at(object);
    const Nanos call_start = now;
    const bool is_async = copy.mode == CopyMode::kAsync;
    const Nanos ready = is_opengl() ? before.last_use_end : queues.at(queue).idle_at();
    const Nanos start = std::max(ready, is_async ? now + kUs : now);
    const Nanos cpu = copy.time + (start - now) * copy.wait_cpu_percent / 100;
    write_call(function, is_async ? kUs : start + copy.time - now, is_async ? kUs : cpu, nullptr,
               copy.page_faults);
    trace::Command command{};
    std::vector<Id> waits;
    if (copy.mode == CopyMode::kKnownToBlock ||
        (copy.mode == CopyMode::kBlocking && !(is_opengl() && direction == trace::Transfer::kToDevice)))
      command.flags |= trace::Command::kBlocking;
    if (is_opengl()) {
      command.flags |= trace::Command::kUnordered;
      if (before.last_use != 0) waits.push_back(before.last_use);
    }
    const Id id = write_command(command, waits, {object}, call_start, start, start + copy.time);
    write_transfer(id, object, direction, copy);
  }

  model::Imported& imported_file() {
    if (!imported) imported = model::Imported{.api = "OpenCL", .proof_command = "backstall run app"};
    return *imported;
  }

  [[nodiscard]] std::size_t stage_named(const std::string& name) const {
    const auto found = std::ranges::find(channel_graph.stages, name, &model::Stage::name);
    if (found == channel_graph.stages.end()) throw std::invalid_argument("there is no stage " + name);
    return static_cast<std::size_t>(found - channel_graph.stages.begin());
  }
};

}  // namespace backstall::synthetic
