#include "cli/launch/process_tree_monitor.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include "platform/clock.hpp"
#include "platform/wait_on_address.hpp"

namespace backstall::cli {

ProcessTreeMonitor::ProcessTreeMonitor(std::uint32_t program, const std::string& file, std::string spool,
                                       std::function<bool()> is_empty)
    : spool_(std::move(spool)), is_empty_(std::move(is_empty)), evidence_(spool_), members_{{program, {}}} {
  evidence_.examine_file(file, platform::process_name_for(file));
  if (const std::optional<Obstacle> obstacle = obstacle_in_file(file))
    names_[*obstacle][platform::process_name_for(file)] = program;
  try {
    thread_ = platform::BackgroundThread("process tree", [this] { watch(); });
  } catch (const std::system_error&) {
    stopping_ = 1;  // The program runs all the same.
  }
}

void ProcessTreeMonitor::stop() {
  stopping_ = 1;
  platform::wake_all(stopping_);
  thread_.join();
}

void ProcessTreeMonitor::watch() {
  // Loading a driver takes longer than either. A large tree is searched less often, to spare the CPU.
  constexpr Nanos kPauseAfterChange = 10 * kMillisecond;
  constexpr Nanos kPauseWhenQuiet = 50 * kMillisecond;
  constexpr Nanos kPausePerCost = 50;
  Nanos last_change = platform::monotonic_time();
  while (stopping_ == 0 && (is_empty_() || !processes_report_obstacles())) {
    const Nanos before = platform::thread_cpu_time();
    find_new_members();
    for (auto member = members_.begin(); member != members_.end();) {
      std::optional<platform::ProcessImage> image = platform::image_of(member->first);
      // The process has ended, and its number has passed to another.
      if (image && member->second.birth != 0 && member->second.birth != image->birth) image.reset();
      if (image && std::exchange(member->second, *image).instance != image->instance) {
        examine(member->first, *image);
        last_change = platform::monotonic_time();
      }
      // Reading a process's libraries holds up its own mappings for a moment, so this ends with the first
      // call.
      if (image && image->instance != 0 && is_empty_()) evidence_.examine(member->first, image->name);
      member = image ? std::next(member) : members_.erase(member);
    }
    const Nanos pause =
        platform::monotonic_time() - last_change < kSecond ? kPauseAfterChange : kPauseWhenQuiet;
    platform::sleep_on(stopping_, 0, std::max(pause, kPausePerCost * (platform::thread_cpu_time() - before)));
  }
}

void ProcessTreeMonitor::find_new_members() {
  const std::uint32_t newest = platform::newest_process();
  // A process gets its number a moment before its parent lists it, so each change is worth two searches.
  const bool changed = std::exchange(newest_seen_, newest) != newest || newest == 0;
  if (!std::exchange(search_again_, changed) && !changed) return;
  std::vector<std::uint32_t> parents;
  parents.reserve(members_.size());
  for (const auto& [process, image] : members_) parents.push_back(process);
  for (std::size_t i = 0; i < parents.size(); ++i) {
    for (const std::uint32_t child : platform::children_of(parents[i])) {
      if (members_.try_emplace(child).second) parents.push_back(child);
    }
  }
}

void ProcessTreeMonitor::examine(std::uint32_t process, const platform::ProcessImage& image) {
  if (image.instance == 0 || image.only_forked) return;
  if (is_empty_()) evidence_.examine_file(platform::executable_of(process), image.name);
  const std::optional<Obstacle> obstacle = obstacle_in(process, spool_);
  // The environment of a process that is ending or being replaced reads as empty.
  const std::optional<platform::ProcessImage> later = platform::image_of(process);
  if (obstacle && later && later->instance == image.instance) names_[*obstacle][image.name] = process;
}

std::vector<std::string> ProcessTreeMonitor::why_empty(bool program_has_ended) {
  if (program_has_ended && is_empty_()) evidence_.find_survivors();
  return evidence_.causes();
}

std::vector<trace::UnrecordedProcess> ProcessTreeMonitor::unrecorded() const {
  constexpr std::array kReasons{"a 32-bit program", "a statically linked program",
                                "a process with a cleared environment",
                                "a process that runs under another Backstall"};
  std::vector<trace::UnrecordedProcess> all;
  for (const auto& [obstacle, processes] : names_) {
    for (const auto& [name, process] : processes)
      all.push_back({name, kReasons.at(static_cast<std::size_t>(obstacle)),
                     obstacle == Obstacle::kStatic ? process : 0});
  }
  return all;
}

}  // namespace backstall::cli
