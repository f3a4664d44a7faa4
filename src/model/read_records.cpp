// Turns records into a draft.

#include <map>
#include <unordered_map>

#include "model/plausibility.hpp"
#include "model/unresolved_run.hpp"

namespace backstall::model {
namespace {

using trace::Kind;
using trace::RecordView;

// Bounds for values from the file, so that sums of them cannot overflow.
constexpr std::uint64_t kMaxBytes = std::uint64_t{1} << 48;
constexpr trace::Id kMaxIds = 1U << 28;
constexpr std::size_t kMaxArguments = 1024;
constexpr std::size_t kMaxInternalErrors = 8;
// Calls that are nested more deeply count as this deep.
constexpr std::size_t kMaxDepth = 7;
// About what recording a quick call costs the program.
constexpr std::uint32_t kQuickCallOverhead = 40;

class RecordReader {
 public:
  explicit RecordReader(UnresolvedRun& draft) : draft_(draft), run_(draft.run) {}

  void read(std::uint32_t process, const trace::Block& block) {
    if (run_.processes.empty() || process != process_number_) start_process(process);
    if (block.header.stop_cause != 0)
      run_.processes.back().stop_cause = static_cast<int>(block.header.stop_cause);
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
  }

  void finish_process() {
    for (const auto& [name, state] : fix_states_) {
      auto fix = std::ranges::find(run_.fixes, name, &FixOutcome::name);
      if (fix == run_.fixes.end()) fix = run_.fixes.insert(fix, FixOutcome{name});
      fix->acted += state.acted;
      if (!state.skip_reason.empty()) fix->skip_reason = state.skip_reason;
      fix->peak_device_bytes = std::max(fix->peak_device_bytes, state.peak_device_bytes);
      fix->peak_pinned_bytes = std::max(fix->peak_pinned_bytes, state.peak_pinned_bytes);
      fix->threads = std::max(fix->threads, state.threads);
    }
    fix_states_.clear();
  }

 private:
  struct ThreadState {
    Index index = kNone;
    // By depth; none where the latest call was a quick one.
    std::array<Index, kMaxDepth + 1> latest_call{kNone, kNone, kNone, kNone, kNone, kNone, kNone, kNone};
    std::array<std::uint32_t, kMaxDepth + 1> page_faults{};  // Of those calls.
    Index latest_full_call = kNone;
  };

  void start_process(std::uint32_t number) {
    finish_process();
    process_number_ = number;
    run_.processes.emplace_back();
    threads_.clear();
    key_base_ = highest_key_;
  }

  [[nodiscard]] Index process() const { return static_cast<Index>(run_.processes.size() - 1); }
  void seen_at(Nanos time) {
    run_.processes.back().last_seen = std::max(run_.processes.back().last_seen, time);
  }
  [[nodiscard]] Key key(trace::Id id) const {
    return id != 0 && id < kMaxIds - key_base_ ? key_base_ + id : 0;
  }
  Key new_key(trace::Id id) {
    highest_key_ = std::max(highest_key_, key(id));
    return key(id);
  }

  template <class List>
  auto& define(List& all, trace::Id id, UnresolvedRun::Kind kind, typename List::value_type value) {
    draft_.definitions.push_back({new_key(id), kind, static_cast<Index>(all.size())});
    all.push_back(std::move(value));
    return all.back();
  }

  Index thread_index(std::uint32_t id, ThreadState& state) {
    if (state.index == kNone) {
      state.index = static_cast<Index>(run_.threads.size());
      run_.threads.push_back({.process = process(), .id = id});
    }
    return state.index;
  }

  static std::size_t level_of(std::uint8_t depth) { return std::min<std::size_t>(depth, kMaxDepth); }
  Index& latest_call(std::uint8_t depth) { return thread_->latest_call[level_of(depth)]; }

  FunctionTotals& count(api::Function function, int status, Nanos duration) {
    FunctionTotals& totals = run_.totals[static_cast<std::size_t>(function)];
    ++totals.count;
    totals.failures += status != 0 ? 1 : 0;
    totals.wall = bounded(totals.wall + duration);
    return totals;
  }

  void unfinished_quick_call(std::uint16_t function, std::uint8_t depth) {
    constexpr Nanos kUnknown = trace::Call::kUnknown;
    call({{}, function, 0, quick_time_, kUnknown, kUnknown, kUnknown, 0, 0, 0, 0}, depth);
  }

  void untimed_calls(const trace::UntimedCalls& record, std::uint8_t depth) {
    FunctionTotals& totals = run_.totals[static_cast<std::size_t>(api::function_numbered(record.function))];
    totals.count += record.returned;
    totals.untimed += record.returned;
    totals.failures += record.failures;
    if (record.entered > record.returned) unfinished_quick_call(record.function, depth);
  }

  void quick_call(const trace::QuickCall& record, std::uint8_t depth) {
    quick_time_ += record.gap;
    if (record.duration == trace::QuickCall::kUnfinished)
      return unfinished_quick_call(record.function, depth);
    constexpr std::uint32_t kLong = trace::QuickCall::kInMilliseconds;
    count(api::function_numbered(record.function), record.status,
          record.duration < kLong ? record.duration : (record.duration - kLong) * kMillisecond);
    latest_call(depth) = kNone;
    if (thread_->latest_full_call != kNone) {
      std::uint32_t& overhead = run_.calls[thread_->latest_full_call].overhead;
      overhead += std::min(kQuickCallOverhead, UINT32_MAX - overhead);
    }
  }

  void call(const trace::Call& record, std::uint8_t depth) {
    const Call call{.start = std::max<Nanos>(bounded(record.start), 0),
                    .duration = std::max<Nanos>(bounded(record.duration), 0),
                    .cpu = bounded(record.cpu),
                    .cpu_clock = bounded(record.cpu_clock),
                    .returned = record.duration >= 0,
                    .slept = record.sleeps > 0,
                    .nested = depth > 0,
                    .overhead = record.overhead,
                    .thread = thread_index(thread_id_, *thread_),
                    .stack = key(record.stack),
                    .function = api::function_numbered(record.function),
                    .status = record.status};
    FunctionTotals& totals = count(call.function, call.status, call.duration);
    if (call.cpu >= 0) {
      ++totals.cpu_measured;
      totals.cpu = bounded(totals.cpu + call.cpu);
      totals.page_faults += record.page_faults;
    }
    latest_call(depth) = thread_->latest_full_call = static_cast<Index>(run_.calls.size());
    thread_->page_faults[level_of(depth)] = record.page_faults;
    run_.calls.push_back(call);
    seen_at(call.end());
  }

  Index append_links(trace::Tail tail, std::size_t most) {
    Index count = 0;
    for (; count < most && !tail.empty(); ++count) run_.links.push_back(key(tail.next<trace::Id>()));
    return count;
  }

  void command(const RecordView& view, Index call) {
    const auto record = view.as<trace::Command>();
    Command command{.blocking = (record.flags & trace::Command::kBlocking) != 0,
                    .unordered = (record.flags & trace::Command::kUnordered) != 0,
                    .event_alive = (record.flags & trace::Command::kHasEvent) != 0,
                    .call = call,
                    .queue = key(record.queue),
                    .kernel = key(record.kernel),
                    .first_link = static_cast<Index>(run_.links.size())};
    const Index links = append_links(view.tail<trace::Command>(), record.wait_count + record.use_count);
    command.wait_count = static_cast<std::uint16_t>(std::min<Index>(record.wait_count, links));
    command.use_count = static_cast<std::uint16_t>(links - command.wait_count);
    if (record.global_size[0] != 0) {
      const auto [entry, is_new] =
          global_sizes_.try_emplace(record.global_size, static_cast<Index>(global_sizes_.size()));
      if (is_new) run_.global_sizes.push_back(record.global_size);
      command.global_size = entry->second;
    }
    command.previous = new_key(record.id);
    run_.commands.push_back(command);
  }

  void transfer(const RecordView& view, Index call) {
    const auto record = view.as<trace::Transfer>();
    const HostRegion host{record.host_address, record.row_bytes,      record.rows,
                          record.slices,       record.host_row_pitch, record.host_slice_pitch};
    if (host.rows == 0 || host.slices == 0 || host.row_bytes > kMaxBytes / host.rows / host.slices) return;
    run_.transfers.push_back({call, key(record.owner), key(record.memory), record.direction,
                              record.pinned != 0, std::max<std::uint16_t>(record.element_size, 1),
                              thread_->page_faults[level_of(view.header.depth)], host});
  }

  Index extent_index(const Extent& extent, std::uint64_t bytes) {
    if (extent == Extent{bytes, 1, 1}) return kNone;
    // An image often has the extent of the image before it.
    if (run_.extents.empty() || run_.extents.back() != extent) run_.extents.push_back(extent);
    return static_cast<Index>(run_.extents.size() - 1);
  }

  Index kernel_name(std::string name) {
    const auto [entry, is_new] = kernel_names_.try_emplace(name, static_cast<Index>(kernel_names_.size()));
    if (is_new) run_.kernel_names.push_back(std::move(name));
    return entry->second;
  }

  void thread_sample(const RecordView& view) {
    const auto record = view.as<trace::ThreadSample>();
    seen_at(bounded(record.time));
    if (record.thread == 0) {
      run_.processes.back().cpu = bounded(record.cpu);
      return;
    }
    Thread& thread = run_.threads[thread_index(record.thread, threads_[record.thread])];
    if (std::string name = view.tail<trace::ThreadSample>().next_text(); !name.empty())
      thread.name = std::move(name);
    thread.cpu = bounded(record.cpu);
    thread.samples.push_back({std::max<Nanos>(bounded(record.time), 0), *thread.cpu});
    // The last sample of a thread may come after it has left the registry.
    if (record.origin == trace::ThreadOrigin::kUnknown) return;
    thread.origin = record.origin;
    thread.started_in = api::function_numbered(record.started_in);
    thread.callback_cpu = bounded(record.callback_cpu);
    thread.yields = record.yields;
  }

  // Records that belong to a call which is in the model.
  void detail(const RecordView& view, Index call) {
    switch (view.header.kind) {
      case Kind::kCommand: return command(view, call);
      case Kind::kTransfer: return transfer(view, call);
      case Kind::kWaitedFor: {
        const auto first = static_cast<Index>(run_.links.size());
        draft_.waits.push_back({call, key(view.as<trace::WaitedFor>().queue), first,
                                append_links(view.tail<trace::WaitedFor>(), SIZE_MAX)});
        return;
      }
      case Kind::kAllocation: {
        const auto record = view.as<trace::Allocation>();
        const std::uint64_t bytes = std::min(record.bytes, kMaxBytes);
        define(run_.allocations, record.id, UnresolvedRun::Kind::kAllocation,
               {.created = call,
                .parent = key(record.parent),
                .extent = extent_index(record.extent, bytes),
                .type = record.type,
                .flags = record.flags,
                .bytes = bytes});
        return;
      }
      case Kind::kBuild: {
        trace::Tail tail = view.tail<trace::Build>();
        run_.builds.push_back(
            {call, view.as<trace::Build>().fingerprint, tail.next_text(), tail.next_text()});
        return;
      }
      default: return;
    }
  }

  void other(const RecordView& view) {
    const Index call_index = latest_call(view.header.depth);
    switch (view.header.kind) {
      case Kind::kCall: return call(view.as<trace::Call>(), view.header.depth);
      case Kind::kUntimedCalls: return untimed_calls(view.as<trace::UntimedCalls>(), view.header.depth);
      case Kind::kThreadSample: return thread_sample(view);
      case Kind::kChannel: return draft_.channels.read(process(), view);
      case Kind::kReleased:
        return draft_.releases.push_back({key(view.as<trace::Released>().id), call_index});
      case Kind::kTiming: {
        const auto record = view.as<trace::Timing>();
        const auto stamp = [](std::uint64_t time) { return static_cast<Nanos>(time & (UINT64_MAX >> 2)); };
        return draft_.stamps.push_back({key(record.command), static_cast<std::int16_t>(record.status),
                                        stamp(record.queued), stamp(record.start), stamp(record.end)});
      }
      case Kind::kDigest:
        draft_.digests.push_back(view.as<trace::Digest>());
        draft_.digests.back().owner = key(draft_.digests.back().owner);
        return;
      case Kind::kSync: {
        const auto record = view.as<trace::Sync>();
        const bool is_event = record.type == trace::Sync::kUserEvent;
        define(run_.objects, record.id, UnresolvedRun::Kind::kObject,
               {is_event ? Object::Kind::kUserEvent : Object::Kind::kSemaphore, kNone, call_index});
        return;
      }
      case Kind::kKernel:
        define(run_.objects, view.as<trace::Kernel>().id, UnresolvedRun::Kind::kObject,
               {Object::Kind::kKernel, kernel_name(view.tail<trace::Kernel>().next_text()), call_index});
        return;
      case Kind::kLabel:
        draft_.labelled.push_back(key(view.as<trace::Label>().id));
        run_.labels.push_back(view.tail<trace::Label>().next_text());
        return;
      case Kind::kFreeMemory: {
        const auto record = view.as<trace::FreeMemory>();
        return run_.free_memory.push_back(
            {bounded(record.time), key(record.queue), std::min(record.bytes, kMaxBytes)});
      }
      default:
        describe(view);
        if (call_index != kNone) detail(view, call_index);
    }
  }

  // Records that belong to no call.
  void describe(const RecordView& view) {
    switch (view.header.kind) {
      case Kind::kDevice: {
        const auto record = view.as<trace::Device>();
        trace::Tail tail = view.tail<trace::Device>();
        define(run_.devices, record.id, UnresolvedRun::Kind::kDevice,
               {process(), tail.next_text(), tail.next_text(), tail.next_text(), tail.next_text(),
                record.is_gpu != 0, record.compute_units});
        return;
      }
      case Kind::kQueue: {
        const auto record = view.as<trace::Queue>();
        define(run_.queues, record.id, UnresolvedRun::Kind::kQueue,
               {key(record.device), record.out_of_order == 0, record.is_gl_context != 0});
        return;
      }
      case Kind::kModule: {
        trace::Tail tail = view.tail<trace::Module>();
        define(run_.modules, view.as<trace::Module>().id, UnresolvedRun::Kind::kModule,
               {tail.next_text(), tail.next_text()});
        return;
      }
      case Kind::kStack: {
        std::vector<Frame>& frames =
            define(run_.stacks, view.as<trace::Stack>().id, UnresolvedRun::Kind::kStack, {});
        for (trace::Tail tail = view.tail<trace::Stack>(); !tail.empty();) {
          const auto frame = tail.next<trace::Frame>();
          frames.push_back({key(frame.module), frame.offset});
        }
        return;
      }
      case Kind::kProcess: {
        const auto record = view.as<trace::Process>();
        Process& current = run_.processes.back();
        current.pid = record.pid;
        current.parent_pid = record.parent_pid;
        current.through_layer = record.through_layer != 0;
        for (trace::Tail tail = view.tail<trace::Process>();
             !tail.empty() && current.arguments.size() < kMaxArguments;)
          current.arguments.push_back(tail.next_text());
        while (!current.arguments.empty() && current.arguments.back().empty()) current.arguments.pop_back();
        return;
      }
      case Kind::kTrouble: {
        const trace::Trouble::Type type = view.as<trace::Trouble>().type;
        Process& current = run_.processes.back();
        if (type == trace::Trouble::kGap) current.has_gap = true;
        if (type == trace::Trouble::kError && current.internal_errors.size() < kMaxInternalErrors)
          current.internal_errors.push_back(view.tail<trace::Trouble>().next_text());
        return;
      }
      case Kind::kFixState: {
        const auto record = view.as<trace::FixState>();
        trace::Tail tail = view.tail<trace::FixState>();
        const std::string name = tail.next_text();
        fix_states_[name] = {
            name,          record.acted, tail.next_text(), record.peak_device_bytes, record.peak_pinned_bytes,
            record.threads};
        return;
      }
      default: return;
    }
  }

  UnresolvedRun& draft_;
  Run& run_;
  std::uint32_t process_number_ = 0;
  Key key_base_ = 0;
  Key highest_key_ = 0;
  std::unordered_map<std::uint32_t, ThreadState> threads_;
  std::uint32_t thread_id_ = 0;
  ThreadState* thread_ = nullptr;
  Nanos quick_time_ = 0;
  std::unordered_map<std::string, Index> kernel_names_;
  std::map<GlobalSize, Index> global_sizes_;
  std::map<std::string, FixOutcome> fix_states_;
};

}  // namespace

UnresolvedRun read_records(const trace::Recording& recording, const std::function<void(double)>& progress) {
  UnresolvedRun draft;
  draft.run.manifest = recording.manifest();
  for (const std::string& name : draft.run.manifest.fixes) draft.run.fixes.push_back({name});
  RecordReader reader(draft);
  draft.losses = recording.for_each_block([&](std::uint32_t process, const trace::Block& block, double done) {
    reader.read(process, block);
    progress(done);
  });
  reader.finish_process();
  draft.run.calls.shrink_to_fit();
  draft.run.commands.shrink_to_fit();
  draft.run.transfers.shrink_to_fit();
  draft.run.allocations.shrink_to_fit();
  return draft;
}

}  // namespace backstall::model
