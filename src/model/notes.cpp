#include "model/notes.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>
#include <span>

namespace backstall::model {
namespace {

std::string unrecorded_note(std::span<const std::string> names, const std::string& reason) {
  constexpr std::size_t kMaxNames = 4;
  const auto listed = names.first(std::min(names.size(), kMaxNames));
  const std::string rest =
      names.size() > kMaxNames ? fmt::format(" and {} more", names.size() - kMaxNames) : "";
  return fmt::format("The recording lacks any GPU calls of {}{}: Backstall cannot record {}.",
                     fmt::join(listed, ", "), rest, reason);
}

}  // namespace

std::vector<std::string> notes_of(const Run& run) {
  std::vector<std::string> notes = run.manifest.notes;
  std::set<std::uint32_t> recorded;
  for (const Process& process : run.processes) recorded.insert(process.pid);
  const std::vector<trace::UnrecordedProcess>& unrecorded = run.manifest.unrecorded;
  for (auto process = unrecorded.begin(); process != unrecorded.end();) {
    const std::string& reason = process->reason;
    std::vector<std::string> names;
    for (; process != unrecorded.end() && process->reason == reason; ++process) {
      if (process->unless_recorded == 0 || !recorded.contains(process->unless_recorded))
        names.push_back(process->name);
    }
    if (!names.empty()) notes.push_back(unrecorded_note(names, reason));
  }
  if (run.manifest.awaits_analysis)
    notes.emplace_back("Call sites have no names, as `run` did not finish its analysis of this recording.");
  return notes;
}

}  // namespace backstall::model
