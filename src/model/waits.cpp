// Works out which command each call waited for, and for how long.

#include <algorithm>
#include <map>
#include <set>

#include "model/unresolved_run.hpp"

namespace backstall::model {
namespace {

using trace::Operation;

constexpr Nanos kShortestBlock = 50 * kMicrosecond;
constexpr Nanos kClockSlack = 30 * kMicrosecond;
constexpr Index kShortestFullQueue = 16;

Index later_of(const Run& run, Index first, Index second) {
  if (first == kNone || second == kNone) return std::min(first, second);
  const Command& one = run.commands[first];
  const Command& other = run.commands[second];
  const bool in_one_order = one.queue == other.queue && one.queue != kNone && run.queues[one.queue].in_order;
  if (in_one_order || one.end == other.end) return std::max(first, second);
  return one.end > other.end ? first : second;
}

bool is_plain_wait(const Run& run, const Call& call) {
  return call.operation == Operation::kWait || run.blocking_command_of(call) != kNone;
}

// Finds the calls that returned only once a command had ended.
class HiddenWaits {
 public:
  explicit HiddenWaits(Run& run)
      : run_(run), busy_until_(run.processes.size(), 0), newest_(run.queues.size(), kNone) {
    released_by_.reserve(run.allocations.size());
    for (const Allocation& allocation : run.allocations) {
      if (allocation.released != kNone) released_by_.emplace_back(allocation.released, allocation.last_use);
    }
    std::ranges::sort(released_by_);
    queues_of_.resize(run.processes.size());
    oldest_pending_.assign(run.queues.size(), 0);
    commands_of_.resize(run.queues.size());
  }

  void find() {
    for (const Index index : run_.calls_by_start) {
      Call& call = run_.calls[index];
      if (!is_plain_wait(run_, call) && call.returned && call.status == 0 &&
          !mark_if_load_waited(index, call))
        examine(index, call);
      for (const Command& command : run_.commands_of(call)) add_pending(command);
    }
    // On a busy machine a call is slow by chance now and then. So a function counts as blocking only if many
    // of the calls that could have blocked did.
    for (const auto& [kind, calls] : statistics_) {
      const bool on_full_queue = kind.second;
      const bool blocks_often =
          on_full_queue ? calls.blocked.size() >= 8 && (calls.spun * 2 > calls.blocked.size() ||
                                                        calls.blocked.size() * 4 >= calls.candidates)
                        : calls.blocked.size() * 2 > calls.candidates;
      for (const auto& [index, awaited] : calls.blocked) {
        if (blocks_often || (!on_full_queue && is_beyond_chance(run_.calls[index], awaited)))
          mark(run_.calls[index], awaited);
      }
    }
  }

 private:
  struct BlockedCall {
    Index call;
    Index awaited;
  };
  struct BlockingStatistics {
    std::size_t candidates = 0;  // Calls that were made while the device had work.
    std::size_t spun = 0;
    ReallocVector<BlockedCall> blocked;
  };

  // One call that blocks can drain the queue, and so leave the later ones nothing to wait for. It counts by
  // itself if it is far longer than a scheduler's delay, and ends almost exactly with the command.
  [[nodiscard]] bool is_beyond_chance(const Call& call, Index awaited) const {
    constexpr Nanos kLongBlock = 50 * kMillisecond;
    const Command& command = run_.commands[awaited];
    const Nanos end = awaited == call.first_command ? run_.ready_time(command) : command.end;
    return end - call.start >= kLongBlock && call.end() - end <= call.duration / 20;
  }

  void add_pending(const Command& command) {
    const Index process = run_.process_of(run_.calls[command.call]);
    busy_until_[process] = std::max(busy_until_[process], command.end);
    if (command.kernel != kNone && loads_lazily(run_.calls[command.call]))
      launched_.insert({process, command.kernel});
    if (command.queue == kNone || command.unordered) return;
    if (newest_[command.queue] == kNone) queues_of_[process].push_back(command.queue);
    newest_[command.queue] = later_of(run_, newest_[command.queue], run_.index_of(command));
    commands_of_[command.queue].push_back(run_.index_of(command));
  }

  [[nodiscard]] bool ends_with(const Call& call, Index command) const {
    if (command == kNone) return false;
    const Nanos end = run_.commands[command].end;
    return end > call.start + kShortestBlock && end <= call.end() + kClockSlack &&
           call.end() - end <= call.duration / 2;
  }

  // The command whose end made room for this call's, if the queue was deep.
  Index made_room_for(const Call& call) {
    const Index queue = run_.commands[call.first_command].queue;
    if (queue == kNone) return kNone;
    const ReallocVector<Index>& commands = commands_of_[queue];
    Index& oldest = oldest_pending_[queue];
    while (oldest < commands.size() && run_.commands[commands[oldest]].end <= call.end() + kClockSlack)
      ++oldest;
    if (oldest == 0 || commands.size() - oldest < kShortestFullQueue) return kNone;
    return run_.commands[commands[oldest - 1]].end > call.start - call.duration ? commands[oldest - 1]
                                                                                : kNone;
  }

  // The last use of what it released, or the last work of some queue.
  Index drained_by(Index index, const Call& call) {
    Index found = kNone;
    const auto released = std::ranges::lower_bound(released_by_, std::pair(index, Index{0}));
    if (released != released_by_.end() && released->first == index && ends_with(call, released->second) &&
        run_.calls[run_.commands[released->second].call].start < call.start) {
      found = released->second;
    }
    std::vector<Index>& queues = queues_of_[run_.process_of(call)];
    std::erase_if(queues, [&](Index queue) {
      if (ends_with(call, newest_[queue])) found = later_of(run_, found, newest_[queue]);
      if (run_.commands[newest_[queue]].end > call.start) return false;
      newest_[queue] = kNone;
      return true;
    });
    return found;
  }

  // If the system does not count sleeps, a call that slept looks like one that lost its core. Only work on
  // the CPU can take the core for just as long as the call would have waited.
  [[nodiscard]] bool may_have_slept(const Call& call) const {
    return !run_.can_measure(platform::SystemDescription::kSleeps) &&
           std::ranges::all_of(run_.devices, [&](const Device& device) {
             return device.process != run_.process_of(call) || device.is_gpu();
           });
  }

  // The launch of a graph is long by nature, and some node of an earlier one always ends during it.
  [[nodiscard]] bool took_usual_time(const Call& call) const {
    constexpr Nanos kMaxTimePerNode = 10 * kMicrosecond;
    return run_.function_of(call).has(trace::FunctionInfo::kLaunchesGraph) &&
           call.duration < kMillisecond + kMaxTimePerNode * std::ssize(run_.commands_of(call));
  }

  [[nodiscard]] bool loads_lazily(const Call& call) const {
    return run_.api_of(call).has(trace::ApiInfo::kLoadsLazily);
  }

  // A driver that loads lazily may do so in a look-up, and at a kernel's first launch.
  [[nodiscard]] bool may_load_code(const Call& call) const {
    if (!loads_lazily(call)) return false;
    if (call.operation == Operation::kBuild || run_.function_of(call).has(trace::FunctionInfo::kMayCompile))
      return true;
    if (call.first_command == kNone || run_.has_several_commands(call)) return false;
    const Index kernel = run_.commands[call.first_command].kernel;
    return kernel != kNone && !launched_.contains({run_.process_of(call), kernel});
  }

  // Loading takes long by itself, and most loads do not wait. So each is judged alone, by ending just after
  // the work.
  bool mark_if_load_waited(Index index, Call& call) {
    constexpr Nanos kShortestLoadThatWaits = 5 * kMillisecond;
    if (call.duration < kShortestLoadThatWaits || !may_load_code(call)) return false;
    const Index awaited = drained_by(index, call);
    if (awaited == kNone || call.end() - run_.commands[awaited].end > call.duration / 8) return false;
    mark(call, awaited);
    call.waited_to_load = true;
    return true;
  }

  void examine(Index index, const Call& call) {
    const bool copies = call.operation == Operation::kTransfer || call.operation == Operation::kMap ||
                        call.operation == Operation::kPointerCopy;
    const bool may_drain = call.operation == Operation::kRelease || call.operation == Operation::kAllocate;
    if (!may_drain && call.first_command == kNone) return;
    if (busy_until_[run_.process_of(call)] <= call.start + kShortestBlock) return;
    // Only an object's last release can block, so skip the others.
    if (run_.function_of(call).has(trace::FunctionInfo::kDropsReference) &&
        !std::ranges::binary_search(released_by_, index, {}, &std::pair<Index, Index>::first)) {
      return;
    }
    const bool spun = call.cpu > call.duration / 3;
    const bool was_delayed = call.duration >= kShortestBlock && (spun || call.slept || may_have_slept(call));
    const auto note = [&](bool on_full_queue, Index awaited) {
      BlockingStatistics& calls = statistics_[{call.function, on_full_queue}];
      ++calls.candidates;
      if (awaited == kNone) return false;
      calls.blocked.push_back({index, awaited});
      calls.spun += spun ? 1 : 0;
      return true;
    };
    if (may_drain) {
      note(false, was_delayed ? drained_by(index, call) : kNone);
      return;
    }
    if (copies) {
      const Nanos ready = run_.ready_time(run_.commands[call.first_command]);
      const bool outlasted =
          was_delayed && ready > call.start + kShortestBlock && ready <= call.end() + kClockSlack;
      if (note(false, outlasted ? call.first_command : kNone)) return;
    }
    if (run_.is_graphics(call) && run_.renders_in_software(run_.process_of(call))) return;
    note(true, was_delayed && !took_usual_time(call) ? made_room_for(call) : kNone);
  }

  void mark(Call& call, Index awaited) const {
    const Command& command = run_.commands[awaited];
    call.hidden_wait = true;
    call.awaited = awaited;
    if (awaited == call.first_command) {
      call.waited = std::clamp<Nanos>(run_.ready_time(command) - call.start, 0, call.duration);
      // It may have returned before its own copy was done.
      if (command.end > call.end() + kClockSlack) call.awaited = command.previous;
    } else {
      // Estimated ends are too rough for the short waits on a full queue.
      call.waited = call.first_command != kNone
                        ? call.duration
                        : std::clamp<Nanos>(command.end - call.start, 0, call.duration);
    }
  }

  Run& run_;
  std::vector<Nanos> busy_until_;
  std::vector<Index> newest_;
  std::vector<std::vector<Index>> queues_of_;
  std::vector<ReallocVector<Index>> commands_of_;
  std::vector<Index> oldest_pending_;
  std::vector<std::pair<Index, Index>> released_by_;  // Call, and the object's last use.
  std::set<std::pair<Index, Index>> launched_;        // Process and kernel.
  std::map<std::pair<trace::FunctionId, bool>, BlockingStatistics> statistics_;
};

}  // namespace

void find_awaited_commands(Run& run, std::span<const NamedWait> waits) {
  std::vector<Index> last_to_end(run.queues.size(), kNone);
  std::vector<Index> last_on_device(run.devices.size(), kNone);
  const bool has_device_waits =
      std::ranges::any_of(waits, [](const NamedWait& wait) { return wait.device != kNone; });
  Index next_command = 0;
  for (const NamedWait& wait : waits) {
    Call& call = run.calls[wait.call];
    for (;
         next_command < run.commands.size() && run.calls[run.commands[next_command].call].start < call.start;
         ++next_command) {
      const Command& command = run.commands[next_command];
      // Another thread's enqueue that had not returned may have come too late.
      if (command.queue == kNone || command.unordered ||
          (command.timed && command.end > call.end() + kMillisecond &&
           run.calls[command.call].end() > call.start)) {
        continue;
      }
      last_to_end[command.queue] = later_of(run, last_to_end[command.queue], next_command);
      if (const Index device = run.device_of(command); has_device_waits && device != kNone)
        last_on_device[device] = later_of(run, last_on_device[device], next_command);
    }
    call.awaited = wait.queue != kNone ? last_to_end[wait.queue] : kNone;
    if (wait.device != kNone) call.awaited = last_on_device[wait.device];
    for (const Index event : std::span(run.references).subspan(wait.first_reference, wait.event_count)) {
      if (event < next_command) call.awaited = later_of(run, call.awaited, event);
    }
  }
  for (Index index = 0; index < run.commands.size(); ++index) {
    if (run.commands[index].blocking) run.calls[run.commands[index].call].awaited = index;
  }
}

void measure_waits(Run& run) {
  for (Call& call : run.calls) {
    if (call.operation == Operation::kWait) {
      call.waited = call.duration;
    } else if (const Index blocking = run.blocking_command_of(call); blocking != kNone) {
      const Command& command = run.commands[blocking];
      const Nanos ready = run.ready_time(command);
      // The recorder guesses which commands an unordered one waits for. The guess was wrong if the call
      // returned before they ended.
      const bool waited = !command.unordered || ready <= call.end() + kMillisecond;
      call.waited = waited ? std::clamp<Nanos>(ready - call.start, 0, call.duration) : 0;
    }
  }
  HiddenWaits(run).find();
}

}  // namespace backstall::model
