// Gives every command a start and an end on the host's clock.

#include <algorithm>
#include <unordered_map>
#include <utility>

#include "model/unresolved_run.hpp"

namespace backstall::model {
namespace {

// How fast two clocks may drift apart: 100 parts in a million.
constexpr Nanos kNanosPerNanoOfDrift = 10'000;

// Device time minus host time lies in here.
struct OffsetBounds {
  Nanos low = 0;
  Nanos high = 0;
  Nanos time = 0;

  // Bounds that disagree mean that a clock has jumped; the older ones then say nothing.
  void narrow_by(const OffsetBounds& other) {
    const Nanos drift = std::abs(time - other.time) / kNanosPerNanoOfDrift;
    if (other.low - drift > high || other.high + drift < low) return;
    low = std::max(low, other.low - drift);
    high = std::min(high, other.high + drift);
  }
};

// A command is stamped as queued at some time within its call.
OffsetBounds bounds_of(const Run& run, const DeviceStamps& stamps) {
  const Command& command = run.commands[stamps.command];
  const Call& call = run.calls[command.call];
  const Index device = run.device_of(command);
  if (device != kNone && run.devices[device].clock == trace::Device::kRunClock) return {0, 0, call.start};
  const Nanos queued = stamps.queued != 0 ? std::min(stamps.queued, stamps.start) : stamps.start;
  const Nanos high = queued - call.start;
  return {std::min((command.blocking ? stamps.end : queued) - call.end(), high), high, call.start};
}

std::span<const Command> parts_of(const Run& run, const Command& whole) {
  if (!run.has_parts(whole)) return {};
  const Command* first = &whole - 1;
  while (first != run.commands.begin() && first[-1].is_part && first[-1].call == whole.call) --first;
  return {first, &whole};
}

// Estimates how long a command took from the timed ones like it.
class MeanDurations {
 public:
  explicit MeanDurations(const Run& run) : run_(run) {
    const bool has_parts =
        std::ranges::any_of(run.commands, [](const Command& each) { return each.is_part; });
    for (const Command& command : run.commands) {
      if (command.kernel != kNone && !command.is_part && is_timed_by_markers(command))
        random_samples_[exact_key(command)].add(command);
      if (!command.timed) continue;
      for (const std::uint64_t key : {exact_key(command), loose_key(command)})
        samples_[key].add(command.duration());
      if (has_parts && command.kernel != kNone) launches_[launch_key(command)].add(command.duration());
    }
  }

  // A part is never timed itself, so only equal launches outside of any graph tell of it.
  [[nodiscard]] Nanos of_part(const Command& part) const {
    const auto found = launches_.find(launch_key(part));
    return found != launches_.end() ? found->second.mean() : 0;
  }

  [[nodiscard]] std::optional<Nanos> of(const Command& command) const {
    const std::uint64_t key = exact_key(command);
    if (const auto random = random_samples_.find(key);
        random != random_samples_.end() && random->second.weight > 0)
      return static_cast<Nanos>(random->second.total / random->second.weight);
    auto found = samples_.find(key);
    if (found == samples_.end()) found = samples_.find(loose_key(command));
    return found != samples_.end() ? std::optional(found->second.mean()) : std::nullopt;
  }

 private:
  struct Sum {
    Nanos total = 0;
    Nanos count = 0;
  };
  // Two kinds of command are timed far more often than others, and stand for them only if nothing else does:
  // the first, which is often slow, and those after a long one.
  struct Samples {
    std::optional<Nanos> first;
    Sum short_ones;
    Sum long_ones;

    void add(Nanos duration) {
      Sum& sum = duration < kMillisecond ? short_ones : long_ones;
      if (first) sum = {bounded(sum.total + duration), sum.count + 1};
      first = first.value_or(duration);
    }
    [[nodiscard]] Nanos mean() const {
      const Sum& sum = short_ones.count > 0 ? short_ones : long_ones;
      return sum.count > 0 ? sum.total / sum.count : first.value_or(0);
    }
  };

  // A compute device on the run's clock is timed by markers around its commands. Their distance includes any
  // turn that another process had on the device. The recorder then takes the kernel for a long one, and times
  // all its launches for a while. So a launch is weighed by the untimed ones on both sides of it, which
  // leaves out all that were not picked at random.
  struct RandomSamples {
    double total = 0;
    double weight = 0;
    Nanos latest = 0;
    std::uint32_t untimed_before = 0;
    std::uint32_t untimed_after = 0;

    void add(const Command& launch) {
      if (launch.timed) {
        latest = launch.duration();
        untimed_before = std::exchange(untimed_after, 0);
      } else if (++untimed_after <= untimed_before) {
        total += static_cast<double>(latest);
        ++weight;
      }
    }
  };

  [[nodiscard]] bool is_timed_by_markers(const Command& command) const {
    const Index device = run_.device_of(command);
    return device != kNone && run_.devices[device].clock == trace::Device::kRunClock &&
           !run_.is_graphics(run_.devices[device]);
  }

  [[nodiscard]] std::uint64_t loose_key(const Command& command) const {
    return std::uint64_t{command.kernel} << 16 |
           static_cast<std::uint64_t>(run_.calls[command.call].function);
  }
  [[nodiscard]] std::uint64_t exact_key(const Command& command) const {
    constexpr std::uint64_t kSpread = 0x9e3779b97f4a7c15ULL;
    std::uint64_t size = size_of(command);
    // Graphs differ in their nodes.
    for (const Command& part : parts_of(run_, command)) size = size * kSpread + size_of(part);
    return loose_key(command) + (size + 1) * kSpread;
  }
  [[nodiscard]] std::uint64_t size_of(const Command& command) const {
    return command.transfer != kNone ? run_.transfers[command.transfer].host.bytes() : command.shape;
  }
  static std::uint64_t launch_key(const Command& command) {
    return std::uint64_t{command.kernel} << 32 | command.shape;
  }

  const Run& run_;
  std::unordered_map<std::uint64_t, Samples> samples_;
  std::unordered_map<std::uint64_t, Samples> launches_;
  std::unordered_map<std::uint64_t, RandomSamples> random_samples_;
};

// Puts the parts at the start of the whole's time, each for as long as it is estimated to take. The whole
// keeps the rest, which is all of it if nothing is known of any part.
void share_time_with_parts(Run& run, const MeanDurations& means, Command& whole) {
  const std::span<const Command> parts = parts_of(run, whole);
  Nanos estimated = 0;
  for (const Command& part : parts) estimated = bounded(estimated + means.of_part(part));
  // Parts can run side by side.
  const double scale = estimated > whole.duration()
                           ? static_cast<double>(whole.duration()) / static_cast<double>(estimated)
                           : 1;
  for (const Command& each : parts) {
    Command& part = run.commands[run.index_of(each)];
    part.start = whole.start;
    part.end = whole.start = std::min<Nanos>(whole.start + scaled(means.of_part(part), scale), whole.end);
  }
  if (estimated > 0) whole.timed = false;
}

// No driver copies more slowly than 100 MB/s.
Nanos longest_copy(const Run& run, const Command& command) {
  constexpr Nanos kNanosPerByte = 10;
  return command.transfer != kNone
             ? kNanosPerByte * static_cast<Nanos>(run.transfers[command.transfer].host.bytes())
             : 0;
}

// A command has ended by the time that a wait for it returns, or that its successor starts.
std::vector<Nanos> latest_possible_ends(const Run& run) {
  std::vector<Nanos> latest(run.commands.size(), run.wall);
  for (const Call& call : run.calls) {
    if (call.awaited != kNone) latest[call.awaited] = std::min(latest[call.awaited], call.end());
  }
  for (std::size_t i = run.commands.size(); i-- > 0;) {
    const Command& command = run.commands[i];
    if (command.previous == kNone) continue;
    latest[command.previous] =
        std::min({latest[command.previous], latest[i], command.timed ? command.start : latest[i]});
  }
  return latest;
}

}  // namespace

void place_on_host_clock(Run& run, ReallocVector<DeviceStamps> stamps) {
  stamps.erase_if([&](const DeviceStamps& each) {
    if (each.command == kNone) return true;
    Command& command = run.commands[each.command];
    command.failed = run.api_of(run.calls[command.call]).status(each.status).is_failure();
    if (command.failed) run.command_errors.push_back({each.command, each.status});
    return each.start == 0 || each.end < each.start || each.end - each.start > run.wall;
  });
  std::ranges::stable_sort(run.command_errors, {}, &CommandError::command);
  const auto device_of = [&](const DeviceStamps& each) { return run.device_of(run.commands[each.command]); };
  const auto order = [&](const DeviceStamps& each) { return std::pair(device_of(each), each.command); };
  if (!std::ranges::is_sorted(stamps, {}, order)) std::ranges::sort(stamps, {}, order);

  // A short call bounds the offset tightly. Two passes carry those bounds to the later and the earlier
  // commands.
  std::vector<OffsetBounds> bounds(stamps.size());
  for (std::size_t i = 0; i < stamps.size(); ++i) {
    bounds[i] = bounds_of(run, stamps[i]);
    if (i > 0 && device_of(stamps[i - 1]) == device_of(stamps[i])) bounds[i].narrow_by(bounds[i - 1]);
  }
  for (std::size_t i = stamps.size(); i-- > 0;) {
    if (i + 1 < stamps.size() && device_of(stamps[i + 1]) == device_of(stamps[i]))
      bounds[i].narrow_by(bounds[i + 1]);
    const Nanos offset = bounds[i].low + (bounds[i].high - bounds[i].low) / 2;
    Command& command = run.commands[stamps[i].command];
    command.start = std::clamp(stamps[i].start - offset, run.calls[command.call].start, run.wall);
    command.end = command.start + (stamps[i].end - stamps[i].start);
    command.timed = true;
  }
}

void estimate_untimed_commands(Run& run) {
  const MeanDurations means(run);
  const std::vector<Nanos> latest = latest_possible_ends(run);
  for (std::size_t i = 0; i < run.commands.size(); ++i) {
    Command& command = run.commands[i];
    const Call& call = run.calls[command.call];
    if (command.timed) {
      // An end after the wait for it returned is an error in the clocks' offset, so the whole command moves.
      const Nanos late = std::clamp<Nanos>(command.end - latest[i], 0, command.start - call.start);
      command.start -= late;
      command.end -= late;
      continue;
    }
    const Nanos last = std::max(latest[i], call.start);
    command.start =
        std::min(std::max(command.blocking ? call.start : call.end(), run.ready_time(command)), last);
    const Nanos room = last - command.start;
    const Nanos duration =
        command.is_part
            ? 0
            : std::min(means.of(command).value_or(command.blocking ? longest_copy(run, command) : 0), room);
    // The rest of a blocking call is latency, some of it before the command and some after.
    if (command.blocking) command.start += (room - duration) / 2;
    command.end = command.start + duration;
  }
  for (Command& command : run.commands) {
    if (run.has_parts(command)) share_time_with_parts(run, means, command);
  }
}

}  // namespace backstall::model
