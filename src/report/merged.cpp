#include "report/merged.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>

#include "report/wording.hpp"

namespace backstall::report {
namespace {

using namespace model;

std::optional<std::uint32_t> rank_number(const Run& run) {
  return run.manifest.rank ? std::optional(run.manifest.rank->number) : std::nullopt;
}

bool have_distinct_ranks(const std::deque<Member>& members) {
  std::set<std::uint32_t> seen;
  return std::ranges::all_of(members, [&](const Member& member) {
    return member.run.manifest.rank && seen.insert(member.run.manifest.rank->number).second;
  });
}

// Sets each run's offset on the timeline. Runs that did not overlap all start at 0, as hours may lie between
// them.
void align(std::deque<Member>& members) {
  Nanos first_start = INT64_MAX;
  Nanos last_start = 0;
  Nanos longest = 0;
  for (const Member& member : members) {
    const Nanos start = member.run.manifest.started.value_or(0);
    if (start <= 0) return;
    first_start = std::min(first_start, start);
    last_start = std::max(last_start, start);
    longest = std::max(longest, member.run.wall);
  }
  if (last_start - first_start > longest) return;
  for (Member& member : members) member.offset = *member.run.manifest.started - first_start;
}

auto weight_of_saving(const findings::Saving& saves) {
  return std::pair(saves.wall.value_or(0) + saves.cpu.value_or(0) / 4, saves.bytes.value_or(0));
}

// Findings of different runs match if they have the same identity_of. If a run has several with one identity,
// its first matches the other runs' first, and so on.
std::vector<MergedFinding> merge_findings(const std::deque<Member>& members) {
  std::vector<MergedFinding> merged;
  std::map<std::pair<std::string, int>, std::size_t> known;
  for (std::size_t member = 0; member < members.size(); ++member) {
    std::map<std::string, int> occurrences;
    for (const findings::Finding& finding : members[member].summary.findings) {
      const std::string identity = identity_of(finding);
      const auto [entry, is_new] = known.try_emplace({identity, occurrences[identity]++}, merged.size());
      if (is_new) merged.push_back({&finding, member});
      MergedFinding& same = merged[entry->second];
      if (weight_of_saving(finding.saves) > weight_of_saving(same.finding->saves)) {
        same.finding = &finding;
        same.member = member;
      }
      same.members.push_back(member);
      same.saves.wall = std::max(same.saves.wall, finding.saves.wall);
      same.saves.bytes = std::max(same.saves.bytes, finding.saves.bytes);
      if (finding.saves.cpu) same.saves.cpu = same.saves.cpu.value_or(0) + *finding.saves.cpu;
    }
  }
  if (members.size() > 1) {
    std::ranges::stable_sort(merged, std::greater(), [](const MergedFinding& each) {
      return std::pair(each.finding->is_failure, weight_of_saving(each.finding->saves));
    });
  }
  return merged;
}

}  // namespace

Member::Member(Source source, findings::AdviceTables advice)
    : file(std::move(source.file)), run(std::move(source.run)), summary(run, advice) {}

Merged::Merged(std::vector<Source> sources, findings::AdviceTables advice) {
  std::vector<Source*> by_rank;
  by_rank.reserve(sources.size());
  for (Source& source : sources) by_rank.push_back(&source);
  std::ranges::stable_sort(by_rank, {}, [](const Source* source) { return rank_number(source->run); });
  for (Source* source : by_rank) members.emplace_back(std::move(*source), advice);

  const bool are_ranks = have_distinct_ranks(members);
  for (Member& member : members) {
    member.label = are_ranks ? fmt::format("rank {}", *rank_number(member.run)) : member.file;
    totals.add_parallel(member.summary);
  }
  align(members);
  findings = merge_findings(members);
  if (is_single()) return;

  end_together = std::ranges::all_of(members, [&](const Member& member) {
    return member.summary.gpu_time && member.run.wall >= totals.wall - totals.wall / 10;
  });
  const auto longest = std::ranges::max_element(members, {}, [&](const Member& member) {
    return std::pair(end_together ? *member.summary.gpu_time : 0, member.run.wall);
  });
  slowest = static_cast<std::size_t>(longest - members.begin());
  if (are_ranks && members.size() < members.front().run.manifest.rank->count) {
    warnings.push_back(fmt::format("The job had {} ranks, and these are only {} of them.",
                                   members.front().run.manifest.rank->count, members.size()));
  }
}

std::string Merged::labels_of(const std::vector<std::size_t>& some) const {
  std::vector<std::string> texts;
  if (some.size() == 1 || !have_distinct_ranks(members)) {
    for (const std::size_t member : some) texts.push_back(members[member].label);
    return joined(texts, ", ");
  }
  const auto rank = [&](std::size_t place) { return *rank_number(members[some[place]].run); };
  for (std::size_t first = 0, last = 0; first < some.size(); first = ++last) {
    while (last + 1 < some.size() && rank(last + 1) == rank(last) + 1) ++last;
    texts.push_back(first == last ? std::to_string(rank(first))
                                  : fmt::format("{}-{}", rank(first), rank(last)));
  }
  return "ranks " + joined(texts, ", ");
}

std::string Merged::slowest_text() const {
  const Member& member = members[slowest];
  const auto time_of = [&](const Member& each) {
    return end_together ? *each.summary.gpu_time : each.run.wall;
  };
  const Nanos shortest = time_of(*std::ranges::min_element(members, {}, time_of));
  const std::string host = member.run.manifest.host.empty() ? "" : " on " + member.run.manifest.host;
  if (!end_together) {
    return fmt::format("{}{} ran for {}, and the fastest for {}.", member.label, host,
                       time_text(member.run.wall), time_text(shortest));
  }
  return fmt::format("{}{} spent {} {}, and the fastest {}. All ran about as long.", member.label, host,
                     time_text(time_of(member)),
                     member.summary.collective_time > 0 ? "on the device outside collective kernels"
                                                        : "in calls or on the device",
                     time_text(shortest));
}

}  // namespace backstall::report
