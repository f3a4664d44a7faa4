#include "report/diff/diff.hpp"

#include <algorithm>
#include <map>

#include "report/wording.hpp"

namespace backstall::report {
namespace {

using namespace model;
using Unit = Change::Unit;

// Sizes are exact. Times vary from run to run, so they must differ by a share and by `min_difference`. The
// share is larger for the same number of the same calls or launches, where chance is the likelier cause.
Verdict verdict_on(const Change& change, Nanos min_difference) {
  const auto& [before, after] = change.amount;
  if (!before || !after) return Verdict::kUnknown;
  const bool is_same_work = change.count[0] == change.count[1] && change.count[0] != 0U;
  const std::int64_t noise =
      change.unit == Unit::kTime
          ? std::max(is_same_work ? std::max(*before, *after) / 4 : *before / 10, min_difference)
          : 0;
  if (change.size() <= noise) return Verdict::kSame;
  return *after < *before ? Verdict::kBetter : Verdict::kWorse;
}

// Gathers the rows of both runs by name.
class ChangeTable {
 public:
  explicit ChangeTable(Unit unit) : unit_(unit) {}

  void add(std::size_t side, const std::string& name, std::uint64_t count,
           std::optional<std::int64_t> amount) {
    Change& change = changes_.try_emplace(name, Change{name, unit_, {0, 0}}).first->second;
    // Some imported profiles give a time but no count.
    change.count.at(side) =
        count > 0 ? std::optional(change.count.at(side).value_or(0) + count) : std::nullopt;
    change.amount.at(side) =
        amount ? std::optional(change.amount.at(side).value_or(0) + *amount) : std::nullopt;
  }

  std::vector<Change> ranked(Nanos min_difference) {
    std::vector<Change> rows;
    for (auto& [name, change] : changes_) {
      change.verdict = verdict_on(change, min_difference);
      if (change.count[0] == 0U) change.verdict = Verdict::kNew;
      if (change.count[1] == 0U) change.verdict = Verdict::kGone;
      rows.push_back(change);
    }
    std::ranges::stable_sort(rows, std::greater(), &Change::size);
    return rows;
  }

 private:
  Unit unit_;
  std::map<std::string, Change> changes_;
};

std::optional<std::int64_t> as_amount(std::optional<std::uint64_t> bytes) {
  return bytes ? std::optional(static_cast<std::int64_t>(*bytes)) : std::nullopt;
}

std::vector<TotalChange> total_changes(const Summary& before, const Summary& after, Nanos min_difference) {
  const auto frame_time = [](const Summary& summary) {
    return summary.frame_statistics ? std::optional(summary.frame_statistics->median) : std::nullopt;
  };
  std::vector<TotalChange> totals{
      {{"Wall", Unit::kTime, {before.known_wall(), after.known_wall()}}, "wall_s"},
      {{"CPU", Unit::kTime, {before.cpu, after.cpu}}, "cpu_s"},
      {{"Device busy", Unit::kTime, {before.device_busy, after.device_busy}}, "device_busy_s"},
      {{"Median frame", Unit::kTime, {frame_time(before), frame_time(after)}}, "median_frame_s"},
      {{"Peak device memory",
        Unit::kBytes,
        {as_amount(before.peak_device_bytes), as_amount(after.peak_device_bytes)}},
       "peak_device_bytes"},
      {{"Reachable peak",
        Unit::kBytes,
        {as_amount(before.reachable_peak_bytes), as_amount(after.reachable_peak_bytes)}},
       "reachable_peak_bytes"},
      {{"Launches", Unit::kCount, {as_amount(before.launch_count), as_amount(after.launch_count)}},
       "launch_count"},
      {{"Transferred", Unit::kBytes, {as_amount(before.transfer_bytes), as_amount(after.transfer_bytes)}},
       "transfer_bytes"}};
  for (TotalChange& total : totals)
    total.verdict = verdict_on(total, total.key == std::string_view("median_frame_s") ? 0 : min_difference);
  return totals;
}

// Compares wall time, CPU time and bytes in turn, and the first that differs decides. A larger possible
// saving means more waste, which is worse.
Verdict verdict_on(const findings::Saving& before, const findings::Saving& after, Nanos min_difference) {
  for (const Change& change :
       {Change{"", Unit::kTime, {before.wall, after.wall}}, Change{"", Unit::kTime, {before.cpu, after.cpu}},
        Change{"", Unit::kBytes, {as_amount(before.bytes), as_amount(after.bytes)}}}) {
    const Verdict verdict = verdict_on(change, min_difference);
    if (verdict == Verdict::kBetter || verdict == Verdict::kWorse) return verdict;
  }
  return Verdict::kSame;
}

std::vector<FindingChange> finding_changes(const Summary& before, const Summary& after,
                                           Nanos min_difference) {
  std::vector<FindingChange> changes;
  for (const findings::Finding& finding : after.findings)
    changes.push_back({identity_of(finding), {nullptr, &finding}, Verdict::kNew});
  for (const findings::Finding& finding : before.findings) {
    const std::string identity = identity_of(finding);
    const auto match = std::ranges::find_if(changes, [&](const FindingChange& change) {
      return change.verdict == Verdict::kNew && change.identity == identity;
    });
    if (match == changes.end()) {
      changes.push_back({identity, {&finding, nullptr}, Verdict::kGone});
    } else {
      match->finding[0] = &finding;
      match->verdict = verdict_on(finding.saves, match->finding[1]->saves, min_difference);
    }
  }
  return changes;
}

std::vector<SetupChange> setup_changes(const KernelSetup& before, const KernelSetup& after) {
  std::vector<SetupChange> changes;
  const auto compare = [&](const char* key, const char* label, auto text_of) {
    const std::optional<std::string> old_text = text_of(before);
    const std::optional<std::string> new_text = text_of(after);
    if (old_text && new_text && old_text != new_text) changes.push_back({key, label, {*old_text, *new_text}});
  };
  using Text = std::optional<std::string>;
  const auto bytes = [](std::optional<std::uint64_t> size) {
    return size ? Text(grouped(*size) + " B") : std::nullopt;
  };
  compare("global_size", "global size", [](const KernelSetup& setup) {
    return setup.global_size.empty() ? std::nullopt : Text(size_text(setup.global_size));
  });
  compare("local_size", "local size", [](const KernelSetup& setup) {
    if (!setup.local_size.empty()) return Text(size_text(setup.local_size));
    return setup.local_bytes ? Text("the driver's choice") : std::nullopt;
  });
  compare("local_memory_bytes", "local memory",
          [&](const KernelSetup& setup) { return bytes(setup.local_bytes); });
  compare("private_memory_bytes", "private memory",
          [&](const KernelSetup& setup) { return bytes(setup.private_bytes); });
  compare("build_options", "build options", [](const KernelSetup& setup) { return setup.build_options; });
  return changes;
}

void add_launch_time_changes(const LaunchTimes& before, const LaunchTimes& after,
                             std::vector<SetupChange>& changes) {
  for (const auto& [key, label, time] : {std::tuple("min_s", "shortest launch", &LaunchTimes::min),
                                         {"median_s", "median launch", &LaunchTimes::median},
                                         {"max_s", "longest launch", &LaunchTimes::max}}) {
    if (verdict_on({.amount = {before.*time, after.*time}}, 0) != Verdict::kSame)
      changes.push_back({key, label, {time_text(before.*time), time_text(after.*time)}});
  }
}

void add_setup_changes(std::vector<Change>& kernels, const Summary& before, const Summary& after) {
  std::map<std::string_view, std::array<const KernelTotals*, 2>> totals;
  for (const KernelTotals& kernel : before.kernels) totals[kernel.name][0] = &kernel;
  for (const KernelTotals& kernel : after.kernels) totals[kernel.name][1] = &kernel;
  for (Change& kernel : kernels) {
    const auto [old_totals, new_totals] = totals[kernel.name];
    if (old_totals == nullptr || new_totals == nullptr) continue;
    kernel.setup = setup_changes(old_totals->setup, new_totals->setup);
    // Single launches vary too much to be news by themselves.
    const bool differs =
        kernel.verdict != Verdict::kSame || kernel.count[0] != kernel.count[1] || !kernel.setup.empty();
    if (differs && old_totals->times && new_totals->times)
      add_launch_time_changes(*old_totals->times, *new_totals->times, kernel.setup);
  }
}

std::vector<std::string> comparison_warnings(const Member& before, const Member& after) {
  std::vector<std::string> warnings;
  for (const Member* member : {&before, &after}) {
    for (const std::string& warning : member->run.warnings) warnings.push_back(member->file + ": " + warning);
    if (const std::string ending = ending_of(member->run); !ending.empty())
      warnings.push_back(member->file + ": the program failed (" + ending + ").");
  }
  const std::array devices{device_names(before.run), device_names(after.run)};
  if (devices[0] != devices[1] && !devices[0].empty() && !devices[1].empty())
    warnings.push_back("The old run used " + devices[0] + ", and the new one " + devices[1] + ".");
  return warnings;
}

}  // namespace

const char* verdict_name(Verdict verdict) {
  constexpr std::array kNames{"same", "better", "worse", "new", "gone", "unknown"};
  return kNames.at(static_cast<std::size_t>(verdict));
}

Diff::Diff(const Member& old_run, const Member& new_run)
    : runs{&old_run, &new_run},
      warnings(comparison_warnings(old_run, new_run)),
      regressions(regressions_between(old_run.summary, new_run.summary)) {
  ChangeTable kernel_table(Unit::kTime);
  ChangeTable filter_table(Unit::kTime);
  ChangeTable call_table(Unit::kTime);
  ChangeTable transfer_table(Unit::kBytes);
  ChangeTable memory_table(Unit::kBytes);
  for (std::size_t side = 0; side < runs.size(); ++side) {
    const Summary& summary = runs.at(side)->summary;
    for (const KernelTotals& kernel : summary.kernels) {
      kernel_table.add(side, kernel.name, kernel.count,
                       kernel.timed > 0 ? std::optional(kernel.device_time) : std::nullopt);
    }
    if (const Imported* imported = imported_of(summary.run)) {
      for (const Filter& filter : imported->filters)
        filter_table.add(side, filter.name, filter.count, filter.wall);
    }
    for (const CallTotals& call : summary.calls) call_table.add(side, call.name, call.count, call.wall);
    for (const TransferTotals& transfer : summary.transfers)
      transfer_table.add(side, transfer.direction, transfer.count, as_amount(transfer.bytes));
    for (const AllocationGroup& group : summary.peak_allocations)
      memory_table.add(side, describe(summary.run, summary.run.allocations[group.example]), group.count,
                       as_amount(group.bytes));
  }
  const Nanos min_difference = std::max(old_run.run.active_time(), new_run.run.active_time()) / 100;
  totals = total_changes(old_run.summary, new_run.summary, min_difference);
  findings = finding_changes(old_run.summary, new_run.summary, min_difference);
  kernels = kernel_table.ranked(min_difference);
  add_setup_changes(kernels, old_run.summary, new_run.summary);
  filters = filter_table.ranked(min_difference);
  calls = call_table.ranked(min_difference);
  transfers = transfer_table.ranked(min_difference);
  memory = memory_table.ranked(min_difference);
}

}  // namespace backstall::report
