#include "cli/launch/process_tree_monitor.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <filesystem>
#include <utility>

#include "cli/launch/program_file.hpp"
#include "platform/thread.hpp"
#include "settings/settings.hpp"

namespace backstall::cli {

ProcessTreeMonitor::ProcessTreeMonitor(std::uint32_t program, const std::string& file, std::string spool)
    : spool_(std::move(spool)), members_{{program, {}}} {
  // The system cuts a process's name, and the program must not be listed under two.
  constexpr std::size_t kLongestName = 15;
  if (const std::optional<Obstacle> obstacle = obstacle_in_file(file))
    names_[*obstacle][std::filesystem::path(file).filename().string().substr(0, kLongestName)] = program;
  try {
    thread_ = platform::QuietThread("family", [this] { watch(); });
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
  // Loading a driver takes longer than either. A large family is looked at less often, to spare the CPU.
  constexpr Nanos kLivelyPause = 10 * kMillisecond;
  constexpr Nanos kSettledPause = 50 * kMillisecond;
  constexpr Nanos kPausePerCost = 50;
  Nanos last_change = platform::monotonic_time();
  while (stopping_ == 0) {
    const Nanos before = platform::thread_cpu_time();
    find_new_members();
    for (auto member = members_.begin(); member != members_.end();) {
      const std::optional<platform::ProcessImage> image = platform::image_of(member->first);
      if (image && std::exchange(member->second, *image).stack != image->stack) {
        examine(member->first, *image);
        last_change = platform::monotonic_time();
      }
      member = image ? std::next(member) : members_.erase(member);
    }
    const Nanos pause = platform::monotonic_time() - last_change < kSecond ? kLivelyPause : kSettledPause;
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
  if (image.stack == 0 || image.only_forked) return;
  const std::optional<Obstacle> obstacle = obstacle_in(process);
  // The environment of a process that is ending or being replaced reads as empty.
  const std::optional<platform::ProcessImage> later = platform::image_of(process);
  if (obstacle && later && later->stack == image.stack) names_[*obstacle][image.name] = process;
}

std::optional<ProcessTreeMonitor::Obstacle> ProcessTreeMonitor::obstacle_in_file(const std::string& path) {
  const ProgramKind kind = kind_of_program(path);
  if (kind == ProgramKind::k32Bit) return Obstacle::k32Bit;
  return kind == ProgramKind::kStatic ? std::optional(Obstacle::kStatic) : std::nullopt;
}

std::optional<ProcessTreeMonitor::Obstacle> ProcessTreeMonitor::obstacle_in(std::uint32_t process) const {
  if (const std::optional<Obstacle> obstacle = obstacle_in_file(platform::executable_of(process)))
    return obstacle;
  const std::optional<std::string> environment = platform::environment_of(process);
  if (!environment) return std::nullopt;
  const std::string entries = '\0' + *environment;
  const auto has = [&](const std::string& start) { return entries.find('\0' + start) != std::string::npos; };
  const std::string spool_entry = std::string(kSpoolVariable) + "=";
  if (!has(spool_entry) || (!has("LD_LIBRARY_PATH=") && !has("OPENCL_LAYERS=")))
    return Obstacle::kClearedEnvironment;
  return has(spool_entry + spool_ + '\0') ? std::nullopt : std::optional(Obstacle::kOtherBackstall);
}

std::vector<std::string> ProcessTreeMonitor::notes(const std::set<std::uint32_t>& recorded) const {
  constexpr std::size_t kMaxNames = 4;
  constexpr std::array kReasons{"a 32-bit program", "a statically linked program",
                                "a process with a cleared environment",
                                "a process that runs under another Backstall"};
  std::vector<std::string> sentences;
  for (const auto& [obstacle, processes] : names_) {
    std::vector<std::string> names;
    for (const auto& [name, process] : processes) {
      if (obstacle != Obstacle::kStatic || !recorded.contains(process)) names.push_back(name);
    }
    if (names.empty()) continue;
    std::string list;
    std::size_t listed = 0;
    for (auto name = names.begin(); name != names.end() && listed < kMaxNames; ++name)
      list += (listed++ > 0 ? ", " : "") + *name;
    if (names.size() > listed) list += fmt::format(" and {} more", names.size() - listed);
    sentences.push_back(fmt::format("The recording lacks any GPU calls of {}: Backstall cannot record {}.",
                                    list, kReasons.at(static_cast<std::size_t>(obstacle))));
  }
  return sentences;
}

}  // namespace backstall::cli
