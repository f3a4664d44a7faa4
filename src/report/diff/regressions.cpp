#include "report/diff/regressions.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "report/wording.hpp"

namespace backstall::report {
namespace {

using namespace model;

// Counts and sizes vary too, in a program that runs for a set time or adapts to its timing.
constexpr double kCountFactor = 1.2;
constexpr double kTimeFactor = 1.5;

bool grew(auto before, auto after, double factor) {
  return static_cast<double>(after) > factor * static_cast<double>(before);
}

struct KernelTime {
  Nanos total = 0;
  // As if each launch had been as quick as the quicker ones of its size. Other work on the machine makes some
  // launches slower, and a worse kernel makes all of them slower.
  Nanos undisturbed = 0;
  Nanos count = 0;

  void add(const KernelTime& other) {
    *this = {total + other.total, std::min(undisturbed + other.undisturbed, kMaxTimeSpan),
             count + other.count};
  }
};

std::map<std::string, KernelTime> kernel_times_of(const Summary& summary) {
  const Run& run = summary.run;
  std::map<std::string, KernelTime> times;
  if (imported_of(run) != nullptr) {
    for (const KernelTotals& kernel : summary.kernels)
      times[kernel.name] = {kernel.device_time, kernel.device_time, static_cast<Nanos>(kernel.count)};
  }
  ReallocVector<const Command*> launches;
  for (const Command& command : run.commands) {
    if (command.kernel != kNone) launches.push_back(&command);
  }
  const auto kind_of = [](const Command* launch) { return std::pair(launch->kernel, launch->shape); };
  std::ranges::sort(launches, {}, [&](const Command* launch) {
    return std::tuple(kind_of(launch), !launch->timed, launch->duration());
  });
  for (std::span<const Command* const> rest = launches; !rest.empty();) {
    const std::span alike(rest.begin(), std::ranges::upper_bound(rest, kind_of(rest.front()), {}, kind_of));
    const auto timed = std::ranges::count_if(alike, [](const Command* launch) { return launch->timed; });
    KernelTime time{.undisturbed = scaled(alike[static_cast<std::size_t>(timed / 4)]->duration(),
                                          static_cast<double>(alike.size())),
                    .count = std::ssize(alike)};
    for (const Command* launch : alike) time.total += launch->duration();
    times[run.kernel_names[alike.front()->kernel]].add(time);
    rest = rest.subspan(alike.size());
  }
  return times;
}

// A device that is the CPU shares it with everything else, and its times hold a thread's waking up.
bool is_slower(const KernelTime& before, const KernelTime& after, bool is_on_cpu) {
  const Nanos more = after.total - before.total;
  if (!is_on_cpu)
    return grew(before.total, after.total, kTimeFactor) &&
           more >= std::max(100 * kMicrosecond, after.count * 500);
  if (grew(before.total, after.total, 2.5) && more >= kSecond) return true;
  return grew(before.undisturbed, after.undisturbed, kTimeFactor) && grew(before.total, after.total, 1.2) &&
         after.undisturbed - before.undisturbed >=
             std::max(2 * kMillisecond, after.count * 20 * kMicrosecond);
}

class RegressionFinder {
 public:
  RegressionFinder(const Summary& before, const Summary& after) : before_(before), after_(after) {}

  std::vector<Regression> find() && {
    compare_outcomes();
    compare_amounts();
    if (before_.device_busy && after_.device_busy) compare_kernels();
    compare_times();
    return std::move(found_);
  }

 private:
  void add(const char* what, const std::string& label, const std::string& before, const std::string& after) {
    found_.push_back({what, fmt::format("{} rose from {} to {}", label, before, after)});
  }

  // The other findings come and go with the timing, and what they waste shows in the totals.
  void compare_outcomes() {
    if (const std::string ending = ending_of(after_.run); !ending.empty() && ending != ending_of(before_.run))
      found_.push_back({"exit_code", "the program failed (" + ending + ")"});
    if (before_.call_count > 0 && after_.call_count == 0 && imported_of(after_.run) == nullptr)
      found_.push_back({"call_count", "the new recording holds no GPU call"});
    for (const findings::Finding& finding : after_.findings) {
      if ((finding.is_failure || finding.id == "leak") &&
          std::ranges::count(before_.findings, identity_of(finding), identity_of) == 0)
        found_.push_back({"findings", identity_of(finding) + " is new"});
    }
  }

  void compare_amounts() {
    if (grew(before_.launch_count, after_.launch_count, kCountFactor))
      add("launch_count", "the number of launches", grouped(before_.launch_count),
          grouped(after_.launch_count));
    if (grew(before_.transfer_bytes, after_.transfer_bytes, kCountFactor))
      add("transfer_bytes", "the transfers' size", bytes_text(before_.transfer_bytes),
          bytes_text(after_.transfer_bytes));
    if (!before_.peak_device_bytes || !after_.peak_device_bytes) return;
    // How much queued work holds depends on how far the host got ahead, so that part has the margin of a
    // time.
    const std::uint64_t old_peak = *before_.peak_device_bytes;
    const std::uint64_t new_peak = *after_.peak_device_bytes;
    const bool owns_more =
        imported_of(after_.run) != nullptr ||
        grew(before_.context.memory.owned_peak.bytes, after_.context.memory.owned_peak.bytes, kCountFactor);
    if (grew(old_peak, new_peak, owns_more ? kCountFactor : kTimeFactor))
      add("peak_device_bytes", "peak device memory", bytes_text(old_peak), bytes_text(new_peak));
  }

  void compare_kernels() {
    const bool is_on_cpu = std::ranges::any_of(after_.run.devices, [](const Device& device) {
      return !device.is_gpu() && !device.has(trace::Device::kAccelerator);
    });
    const std::array times{kernel_times_of(before_), kernel_times_of(after_)};
    std::array<KernelTime, 2> all;
    for (std::size_t side = 0; side < all.size(); ++side) {
      for (const auto& [name, time] : times.at(side)) all.at(side).add(time);
    }
    const std::size_t others = found_.size();
    for (const auto& [name, time] : times[1]) {
      const auto old = times[0].find(name);
      if (old != times[0].end() && time.total >= all[1].total / 20 && is_slower(old->second, time, is_on_cpu))
        add("kernels", "the time of the kernel \"" + name + "\"", time_text(old->second.total),
            time_text(time.total));
    }
    if (found_.size() == others && is_slower(all[0], all[1], is_on_cpu))
      add("kernels", "the kernels' time", time_text(all[0].total), time_text(all[1].total));
  }

  // Compiling is left out, as it depends on what the driver's cache holds. So is loading the driver.
  void compare_times() {
    const auto steady = [](Nanos total, const std::vector<Part>& parts) {
      for (const Part& part : parts) {
        if (part.key == std::string_view("compiling_s") || part.key == std::string_view("setting_up_s"))
          total -= part.time;
      }
      return total;
    };
    const auto compare = [&](const char* what, const char* label, Nanos before, Nanos after) {
      if (grew(before, after, 1.75) && after - before >= 500 * kMillisecond)
        add(what, std::string(label) + ", without compiling and set-up,", time_text(before),
            time_text(after));
    };
    if (before_.known_wall() && after_.known_wall())
      compare("wall_s", "wall time", steady(before_.wall, before_.wall_parts),
              steady(after_.wall, after_.wall_parts));
    if (before_.cpu && after_.cpu)
      compare("cpu_s", "CPU time", steady(*before_.cpu, before_.cpu_parts),
              steady(*after_.cpu, after_.cpu_parts));
  }

  const Summary& before_;
  const Summary& after_;
  std::vector<Regression> found_;
};

}  // namespace

std::vector<Regression> regressions_between(const Summary& before, const Summary& after) {
  return RegressionFinder(before, after).find();
}

}  // namespace backstall::report
