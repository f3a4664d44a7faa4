// Reads each thread's calls, with the records that belong to them.

#include <map>
#include <optional>
#include <unordered_map>

#include "model/object_reader.hpp"
#include "model/process_reader.hpp"
#include "model/range_reader.hpp"
#include "model/repeated_calls.hpp"
#include "model/unresolved_run.hpp"
#include "model/untimed_calls.hpp"

namespace backstall::model {
namespace {

using trace::Kind;
using trace::RecordView;

// Calls that are nested more deeply count as this deep.
constexpr std::size_t kMaxDepth = 7;
// About what recording a quick call, or a repeated one, costs the program.
constexpr std::uint32_t kQuickCallOverhead = 40;
constexpr std::uint32_t kRepeatedCallOverhead = 100;
constexpr Nanos kSlowQuickCall = kMillisecond;

class RecordReader {
 public:
  RecordReader(UnresolvedRun& unresolved, const Selection* selection)
      : unresolved_(unresolved),
        selection_(selection),
        run_(unresolved.run),
        processes_(unresolved),
        objects_(unresolved, processes_),
        ranges_(run_) {}

  void read(std::uint32_t process, const trace::Block& block) {
    if (run_.processes.empty() || process != process_number_) start_process(process);
    if (block.header.stop_cause != trace::StopCause::kNone)
      run_.processes.back().stop_cause = block.header.stop_cause;
    thread_id_ = block.header.thread;
    thread_ = &threads_[thread_id_];
    quick_time_ = bounded(block.header.time);
    block.for_each_record([this](const RecordView& record) {
      if (record.header.kind == Kind::kQuickCall) {
        quick_call(record.as<trace::QuickCall>(), record.header.depth);
      } else if (is_whole(record)) {
        other(record);
      }
    });
    seen_at(quick_time_);
    add_repeats(std::nullopt);
    add_unfinished_untimed_calls();
    untimed_shares_.finish_block([this](const trace::UntimedCalls& share) { count_untimed(share); });
  }

  void finish() {
    finish_process();
    ranges_.finish();
  }

 private:
  void finish_process() {
    processes_.finish_process();
    ranges_.finish_process();
    attach_to_calls(run_.commands, correlated_commands_);
    attach_to_calls(run_.transfers, correlated_transfers_);
    correlated_calls_.clear();
  }

  struct ThreadState {
    Index index = kNone;
    // By depth; none where the latest call was a quick one.
    std::array<Index, kMaxDepth + 1> latest_call{kNone, kNone, kNone, kNone, kNone, kNone, kNone, kNone};
    std::array<std::uint32_t, kMaxDepth + 1> page_faults{};  // Of those calls.
    // Where this is set, the thread's commands and transfers belong to the call with that correlation id.
    std::array<std::optional<std::uint64_t>, kMaxDepth + 1> correlation{};
    Index latest_full_call = kNone;
    Index polling_loop = kNone;
    // What a RepeatedCall copies.
    trace::Call latest_record{};
    Index latest_command = kNone;
    Index latest_transfer = kNone;
  };
  struct CorrelatedWork {
    Index index;
    std::uint64_t correlation;
  };

  void start_process(std::uint32_t number) {
    finish_process();
    process_number_ = number;
    processes_.start_process();
    threads_.clear();
  }

  void seen_at(Nanos time) {
    run_.processes.back().last_seen = std::max(run_.processes.back().last_seen, time);
  }
  Key key(trace::Id id) { return processes_.key(id); }
  [[nodiscard]] bool is_outside(Interval time) const {
    return selection_ != nullptr && !selection_->holds(processes_.process(), thread_id_, time);
  }

  // Work may come before its call in the file, so this waits for the process's end. Work whose call was not
  // recorded is dropped.
  template <class Work>
  void attach_to_calls(ReallocVector<Work>& list, ReallocVector<CorrelatedWork>& correlated) {
    bool lacks_calls = false;
    for (const auto& [index, correlation] : correlated) {
      const auto call = correlated_calls_.find(correlation);
      if (call != correlated_calls_.end()) list[index].call = call->second;
      lacks_calls = lacks_calls || call == correlated_calls_.end();
    }
    if (lacks_calls) list.erase_if([](const Work& work) { return work.call == kNone; });
    correlated.clear();
  }

  Index thread_index(std::uint32_t id, ThreadState& state) {
    if (state.index == kNone) {
      state.index = static_cast<Index>(run_.threads.size());
      run_.threads.push_back({.process = processes_.process(), .id = id});
    }
    return state.index;
  }

  static std::size_t level_of(std::uint8_t depth) { return std::min<std::size_t>(depth, kMaxDepth); }

  void set_latest_call(std::uint8_t depth, Index call) {
    thread_->latest_call[level_of(depth)] = call;
    thread_->correlation[level_of(depth)].reset();
  }

  // A call has only 15 bits for this index. Past that many different codes, the last one stands for the rest.
  std::uint16_t status_index(trace::ApiId api_id, std::int32_t code) {
    const trace::ApiInfo& api = run_.functions.api(api_id);
    if (const auto known = statuses_.find({api.id, code}); known != statuses_.end()) return known->second;
    constexpr std::uint16_t kLastStatus = (1 << Call::kStatusBits) - 1;
    if (run_.statuses.size() > kLastStatus) return kLastStatus;
    run_.statuses.push_back(api.status(code));
    return statuses_[{api.id, code}] = static_cast<std::uint16_t>(run_.statuses.size() - 1);
  }

  FunctionTotals& count(trace::FunctionId function, bool failed, Nanos duration) {
    FunctionTotals& totals = run_.totals[run_.functions.checked(function)];
    ++totals.count;
    totals.failures += failed ? 1 : 0;
    totals.wall = bounded(totals.wall + duration);
    return totals;
  }

  void unfinished_quick_call(trace::FunctionId function, std::uint8_t depth) {
    constexpr Nanos kUnknown = trace::Call::kUnknown;
    add_repeats(std::nullopt);
    call({{}, function, 0, quick_time_, kUnknown, kUnknown, kUnknown, 0, 0, 0, 0}, depth);
  }

  void count_untimed(const trace::UntimedCalls& record) {
    FunctionTotals& totals = run_.totals[run_.functions.checked(record.function)];
    totals.count += record.returned;
    totals.untimed += record.returned;
    totals.failures += record.failures;
    run_.threads[thread_index(thread_id_, *thread_)].quick_calls += record.returned;
  }

  void untimed_calls(const trace::UntimedCalls& record, std::uint8_t depth) {
    if (selection_ == nullptr) {
      count_untimed(record);
    } else {
      const Index latest = thread_->latest_full_call;
      const Nanos time = std::max(bounded(quick_time_), latest != kNone ? run_.calls[latest].end() : 0);
      untimed_shares_.add_counter(record, !is_outside({time, time}));
    }
    unresolved_.sampled_calls.add_untimed_calls(run_.functions.checked(record.function));
    if (record.entered > record.returned) unfinished_untimed_.emplace_back(record.function, depth);
  }

  // The place of a counter's record says nothing of when its last call began.
  void add_unfinished_untimed_calls() {
    for (const auto& [function, depth] : std::exchange(unfinished_untimed_, {})) {
      if (thread_->latest_full_call != kNone)
        quick_time_ = std::max(quick_time_, run_.calls[thread_->latest_full_call].end());
      unfinished_quick_call(function, depth);
    }
  }

  void quick_call(const trace::QuickCall& record, std::uint8_t depth) {
    quick_time_ += record.gap;
    if (record.duration == trace::ShortDuration::kUnfinished)
      return unfinished_quick_call(record.function, depth);
    const Nanos duration = trace::ShortDuration::decode(record.duration);
    const bool outside = is_outside({bounded(quick_time_), bounded(quick_time_ + duration)});
    if (selection_ != nullptr) untimed_shares_.add_timed_call(record.function, !outside);
    if (!outside) count(record.function, record.failed != 0, duration);
    set_latest_call(depth, kNone);
    const trace::FunctionId function = run_.functions.checked(record.function);
    const Index thread = thread_index(thread_id_, *thread_);
    const bool polls = run_.functions[function].has(trace::FunctionInfo::kPolls);
    if (duration >= kSlowQuickCall && !polls) {
      // Its place on the timeline matters, and it is no sample of the function's other calls.
      run_.calls.push_back(Call{.start = std::max<Nanos>(bounded(quick_time_), 0),
                                .duration = duration,
                                .nested = depth > 0,
                                .thread = thread,
                                .function = function,
                                .outside = outside});
      seen_at(run_.calls.back().end());
      return;
    }
    run_.threads[thread].quick_calls += outside ? 0 : 1;
    unresolved_.sampled_calls.add_quick_call(function, duration);
    if (polls && depth == 0)
      unresolved_.polling_loops.add_poll(thread_->polling_loop, thread_->latest_full_call,
                                         {bounded(quick_time_), bounded(quick_time_ + duration)});
    if (thread_->latest_full_call != kNone) {
      std::uint32_t& overhead = run_.calls[thread_->latest_full_call].overhead;
      overhead += std::min(kQuickCallOverhead, UINT32_MAX - overhead);
    }
  }

  // If not, the records hold zeros, which must not be taken for measurements.
  [[nodiscard]] bool has_thread_cpu() const {
    return run_.can_measure(platform::SystemDescription::kThreadCpu);
  }

  [[nodiscard]] Nanos cpu_of(const trace::Call& record) const {
    if (!has_thread_cpu()) return -1;
    return record.cpu == trace::Call::kNotSampled ? record.cpu : bounded(record.cpu);
  }

  void call(const trace::Call& record, std::uint8_t depth) {
    const trace::FunctionInfo& function = run_.functions[record.function];
    Call call{.start = std::max<Nanos>(bounded(record.start), 0),
              .duration = std::max<Nanos>(bounded(record.duration), 0),
              .cpu = cpu_of(record),
              .cpu_clock = has_thread_cpu() ? bounded(record.cpu_clock) : -1,
              .operation = function.operation,
              .returned = record.duration >= 0,
              .slept = record.sleeps > 0,
              .nested = depth > 0,
              .overhead = record.overhead,
              .thread = thread_index(thread_id_, *thread_),
              .stack = key(record.stack),
              .function = run_.functions.checked(record.function),
              .status = record.status != 0 ? status_index(function.api, record.status) : std::uint16_t{0}};
    call.outside = is_outside({call.start, call.returned ? call.end() : kMaxTimeSpan});
    if (call.cpu >= 0) unresolved_.sampled_calls.add_measured_call(call, record.page_faults);
    if (!call.outside) {
      FunctionTotals& totals = count(call.function, run_.failed(call), call.duration);
      totals.cpu_measured += call.cpu >= 0 ? 1 : 0;
      totals.cpu = bounded(totals.cpu + std::max<Nanos>(call.cpu, 0));
      totals.page_faults += call.cpu >= 0 ? record.page_faults : 0;
    }
    thread_->latest_record = record;
    thread_->latest_command = thread_->latest_transfer = kNone;
    thread_->latest_full_call = static_cast<Index>(run_.calls.size());
    set_latest_call(depth, thread_->latest_full_call);
    thread_->page_faults[level_of(depth)] = record.page_faults;
    run_.calls.push_back(call);
    seen_at(call.end());
  }

  // Adds a copy of the thread's latest call, with its command and its transfer.
  void repeat(const Repeat& each) {
    // A longer list is not copied whole, as a forged file could fill the memory with the copies.
    constexpr std::uint16_t kMaxReferences = 4;
    const Index first_command = thread_->latest_command;
    const Index first_transfer = thread_->latest_transfer;
    if (first_command == kNone || first_transfer == kNone) return;
    const trace::Call& first = thread_->latest_record;
    const bool has_cpu = each.duration >= 0 && first.cpu != trace::Call::kUnknown;
    call({.function = first.function,
          .start = each.start,
          .duration = each.duration,
          .cpu = has_cpu ? trace::Call::kNotSampled : trace::Call::kUnknown,
          .cpu_clock = trace::Call::kUnknown,
          .stack = each.stack,
          .overhead = each.is_timed ? kRepeatedCallOverhead : 0},
         each.depth);
    if (each.duration < 0) return;
    run_.totals[run_.calls.back().function].untimed += each.is_timed || run_.calls.back().outside ? 0 : 1;

    Command command = run_.commands[first_command];
    command.call = thread_->latest_full_call;
    command.previous = 0;  // It has no key.
    command.wait_count = std::min(command.wait_count, kMaxReferences);
    command.use_count = std::min(command.use_count, kMaxReferences);
    const Index list = std::exchange(command.first_reference, static_cast<Index>(run_.references.size()));
    for (Index i = 0; i < Index{command.wait_count} + command.use_count; ++i)
      run_.references.push_back(Index{run_.references[list + i]});
    run_.commands.push_back(command);

    Transfer transfer = run_.transfers[first_transfer];
    transfer.call = command.call;
    transfer.command = 0;
    transfer.page_faults = 0;
    transfer.host.address = each.host_address;
    run_.transfers.push_back(transfer);
    thread_->latest_command = first_command;
    thread_->latest_transfer = first_transfer;
  }

  // The untimed calls of a RepeatedCall can be placed only once the start of the next call is known.
  void add_repeats(std::optional<Nanos> next_start) {
    if (!pending_repeat_) return;
    for_each_repeat(*std::exchange(pending_repeat_, std::nullopt), next_start,
                    [this](const Repeat& each) { repeat(each); });
  }

  Index append_references(trace::Tail tail, std::size_t max_count) {
    Index count = 0;
    for (; count < max_count && !tail.empty(); ++count)
      run_.references.push_back(key(tail.next<trace::Id>()));
    return count;
  }

  void command(const RecordView& view, Index call) {
    const auto record = view.as<trace::Command>();
    Command command{.is_part = (record.flags & trace::Command::kPart) != 0,
                    .blocking = (record.flags & trace::Command::kBlocking) != 0,
                    .unordered = (record.flags & trace::Command::kUnordered) != 0,
                    .event_alive = (record.flags & trace::Command::kHasEvent) != 0,
                    .call = call,
                    .queue = key(record.queue),
                    .kernel = key(record.kernel),
                    .first_reference = static_cast<Index>(run_.references.size())};
    const Index listed = append_references(view.tail<trace::Command>(), record.wait_count + record.use_count);
    command.wait_count = static_cast<std::uint16_t>(std::min<Index>(record.wait_count, listed));
    command.use_count = static_cast<std::uint16_t>(listed - command.wait_count);
    const bool names_variant = (record.flags & trace::Command::kNamesVariant) != 0;
    if (record.global_size[0] != 0 || names_variant) {
      const LaunchShape shape{record.global_size, names_variant ? command.kernel : 0};
      const auto [entry, is_new] = shapes_.try_emplace(shape, static_cast<Index>(shapes_.size()));
      if (is_new) run_.shapes.push_back(shape);
      command.shape = entry->second;
    }
    command.previous = processes_.new_key(record.id);
    run_.commands.push_back(command);
  }

  void transfer(const RecordView& view, Index call) {
    const auto record = view.as<trace::Transfer>();
    const HostRegion host{record.host_address, record.row_bytes,      record.rows,
                          record.slices,       record.host_row_pitch, record.host_slice_pitch};
    if (host.rows == 0 || host.slices == 0 || host.row_bytes > kMaxBytes / host.rows / host.slices) return;
    run_.transfers.push_back({call, key(record.owner), key(record.memory), record.direction,
                              record.pinned != 0, false, std::max<std::uint16_t>(record.element_size, 1),
                              call != kNone ? thread_->page_faults[level_of(view.header.depth)] : 0, host});
  }

  void thread_sample(const RecordView& view) {
    const auto record = view.as<trace::ThreadSample>();
    seen_at(bounded(record.time));
    if (record.thread == 0) {
      Process& process = run_.processes.back();
      process.cpu = bounded(record.cpu);
      process.samples.push_back({std::max<Nanos>(bounded(record.time), 0), *process.cpu});
      return;
    }
    Thread& thread = run_.threads[thread_index(record.thread, threads_[record.thread])];
    if (std::string name = view.tail<trace::ThreadSample>().next_text(); !name.empty())
      thread.name = std::move(name);
    if (has_thread_cpu()) {
      thread.cpu = bounded(record.cpu);
      thread.samples.push_back({std::max<Nanos>(bounded(record.time), 0), *thread.cpu});
    }
    // The last sample of a thread may come after it has left the registry.
    if (record.origin == trace::ThreadOrigin::kUnknown) return;
    thread.origin = record.origin;
    thread.started_in = run_.functions.checked(record.started_in);
    thread.callback_cpu = bounded(record.callback_cpu);
    thread.yields = record.yields;
  }

  // A command or a transfer. Its call is the thread's latest one, unless a correlation id names another.
  void work(const RecordView& view, Index latest_call) {
    const std::optional<std::uint64_t> correlation = thread_->correlation[level_of(view.header.depth)];
    if (!correlation && latest_call == kNone) return;
    const Index call = correlation ? kNone : latest_call;
    const auto commands = static_cast<Index>(run_.commands.size());
    const auto transfers = static_cast<Index>(run_.transfers.size());
    view.header.kind == Kind::kCommand ? command(view, call) : transfer(view, call);
    if (run_.commands.size() > commands) {
      thread_->latest_command = commands;
      if (correlation) correlated_commands_.push_back({commands, *correlation});
    }
    if (run_.transfers.size() > transfers) {
      thread_->latest_transfer = transfers;
      if (correlation) correlated_transfers_.push_back({transfers, *correlation});
    }
  }

  // Other records that belong to a call which is in the model.
  void detail(const RecordView& view, Index call) {
    switch (view.header.kind) {
      case Kind::kCorrelation: correlated_calls_[view.as<trace::Correlation>().correlation] = call; return;
      case Kind::kWaitedFor: {
        const auto first = static_cast<Index>(run_.references.size());
        const Key scope = key(view.as<trace::WaitedFor>().scope);
        unresolved_.waits.push_back(
            {call, scope, scope, first, append_references(view.tail<trace::WaitedFor>(), SIZE_MAX)});
        return;
      }
      default: return;
    }
  }

  void other(const RecordView& view) {
    const Index call_index = thread_->latest_call[level_of(view.header.depth)];
    switch (view.header.kind) {
      case Kind::kCall:
        add_repeats(view.as<trace::Call>().start);
        return call(view.as<trace::Call>(), view.header.depth);
      case Kind::kRepeatedCall:
        add_repeats(view.as<trace::RepeatedCall>().start);
        pending_repeat_ = view.as<trace::RepeatedCall>();
        return;
      case Kind::kUntimedCalls: return untimed_calls(view.as<trace::UntimedCalls>(), view.header.depth);
      case Kind::kCommand:
      case Kind::kTransfer: return work(view, call_index);
      case Kind::kCorrelatedWork:
        thread_->correlation[level_of(view.header.depth)] = view.as<trace::CorrelatedWork>().correlation;
        return;
      case Kind::kThreadSample: return thread_sample(view);
      case Kind::kChannel: return unresolved_.channels.read(processes_.process(), view);
      case Kind::kRange: return ranges_.read(view);
      case Kind::kReleased:
      case Kind::kReleasedEvent:
        return unresolved_.releases.push_back(
            {key(view.as<trace::Released>().id), call_index,
             call_index != kNone ? run_.calls[call_index].start : quick_time_});
      case Kind::kTiming: {
        const auto record = view.as<trace::Timing>();
        const auto stamp = [](std::uint64_t time) { return static_cast<Nanos>(time & (UINT64_MAX >> 2)); };
        return unresolved_.stamps.push_back({key(record.command), record.status, stamp(record.queued),
                                             stamp(record.start), stamp(record.end)});
      }
      case Kind::kDigest:
        unresolved_.digests.push_back(view.as<trace::Digest>());
        unresolved_.digests.back().owner = key(unresolved_.digests.back().owner);
        return;
      case Kind::kFreeMemory: {
        const auto record = view.as<trace::FreeMemory>();
        return run_.free_memory.push_back(
            {bounded(record.time), key(record.queue), std::min(record.bytes, kMaxBytes)});
      }
      default:
        processes_.read(view);
        objects_.read(view, call_index);
        if (call_index != kNone) detail(view, call_index);
    }
  }

  UnresolvedRun& unresolved_;
  const Selection* selection_;
  Run& run_;
  ProcessReader processes_;
  ObjectReader objects_;
  RangeReader ranges_;
  UntimedCallShares untimed_shares_;
  std::uint32_t process_number_ = 0;
  std::unordered_map<std::uint32_t, ThreadState> threads_;
  std::uint32_t thread_id_ = 0;
  ThreadState* thread_ = nullptr;
  Nanos quick_time_ = 0;
  std::optional<trace::RepeatedCall> pending_repeat_;
  std::vector<std::pair<trace::FunctionId, std::uint8_t>> unfinished_untimed_;  // With their depths.
  std::map<LaunchShape, Index> shapes_;
  std::map<std::pair<trace::ApiId, std::int32_t>, std::uint16_t> statuses_;
  std::unordered_map<std::uint64_t, Index> correlated_calls_;
  ReallocVector<CorrelatedWork> correlated_commands_;
  ReallocVector<CorrelatedWork> correlated_transfers_;
};

}  // namespace

UnresolvedRun read_records(const trace::Recording& recording, const Selection* selection,
                           const std::function<void(double)>& progress) {
  UnresolvedRun unresolved;
  unresolved.run.manifest = recording.manifest();
  unresolved.run.functions = recording.functions();
  unresolved.run.totals.resize(recording.functions().functions().size());
  for (const std::string& name : unresolved.run.manifest.fixes) unresolved.run.fixes.push_back({name});
  RecordReader reader(unresolved, selection);
  unresolved.losses =
      recording.for_each_block([&](std::uint32_t process, const trace::Block& block, double done) {
        reader.read(process, block);
        progress(done);
      });
  reader.finish();
  unresolved.run.calls.shrink_to_fit();
  unresolved.run.commands.shrink_to_fit();
  unresolved.run.transfers.shrink_to_fit();
  unresolved.run.allocations.shrink_to_fit();
  return unresolved;
}

}  // namespace backstall::model
