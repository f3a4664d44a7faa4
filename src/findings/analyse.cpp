#include "findings/analyse.hpp"

#include <algorithm>
#include <limits>
#include <utility>

#include "findings/rules.hpp"
#include "findings/transfer_facts.hpp"

namespace backstall::findings {
namespace {

void add_advice(const AnalysisContext& context, Finding& finding) {
  const model::Index stack = finding.where.empty() ? model::kNone : finding.where.front().stack;
  for (const Diagnosis& diagnosis : finding.diagnoses) {
    const std::string advice =
        context.advisor.advice_for(diagnosis, context.frameworks.for_advice(diagnosis.api, stack));
    if (!advice.empty()) finding.advice += (finding.advice.empty() ? "" : " ") + advice;
    // A fix that was on during the run cannot remove the waste that is left.
    const std::string_view fix = context.advisor.fix_for(diagnosis);
    if (!fix.empty() && std::ranges::count(context.run.fixes, fix, &model::FixOutcome::name) == 0)
      finding.fix = fix;
  }
}

std::string range_of(const model::Run& run, const Finding& finding) {
  if (!finding.where.empty()) return finding.where.front().range;
  std::vector<model::CallMoment> moments;
  moments.reserve(finding.moments.size());
  for (const model::Interval& time : finding.moments) moments.push_back({time.begin + time.length() / 2});
  return model::range_around(run, std::move(moments));
}

void predict_savings(const model::Run& run, Findings& findings) {
  if (std::ranges::none_of(findings,
                           [](const Finding& finding) { return static_cast<bool>(finding.what_if); }))
    return;
  model::WhatIf changes(run);
  model::WhatIf::Outcome before = changes.replay();
  for (Finding& finding : findings) {
    if (!finding.what_if) continue;
    std::exchange(finding.what_if, {})(changes);
    const model::WhatIf::Outcome after = changes.replay();
    finding.saves.wall = std::clamp<Nanos>(before.end - after.end, 0, finding.cost);
    finding.saves.cpu = std::clamp<Nanos>(before.cpu - after.cpu, 0, finding.cost);
    before = {std::min(before.end, after.end), std::min(before.cpu, after.cpu)};
  }
}

// Ranks a finding by the share of the run that it saves. People mind wall time most, then a busy core, then
// memory.
double weight_of(const Finding& finding, const AnalysisContext& context) {
  if (finding.is_failure) return std::numeric_limits<double>::max();
  const Saving& saves = finding.saves;
  return share_of(saves.wall.value_or(0) + saves.cpu.value_or(0) / 4, context.run.active_time()) +
         share_of(saves.bytes.value_or(0), context.memory.held_peak.bytes) / 10;
}

}  // namespace

Findings analyse(const AnalysisContext& context) {
  Findings findings;
  for (const Rule& rule : rules()) {
    const std::size_t first = findings.size();
    rule.find(context, findings);
    for (Finding& finding : std::span(findings).subspan(first)) {
      finding.id = rule.id;
      add_advice(context, finding);
      finding.range = range_of(context.run, finding);
    }
  }
  predict_savings(context.run, findings);
  std::erase_if(findings,
                [](const Finding& finding) { return finding.saves.wall.value_or(0) < finding.min_saving; });
  std::ranges::stable_sort(findings, std::greater(),
                           [&](const Finding& finding) { return weight_of(finding, context); });
  return findings;
}

std::vector<model::Index> devices_worth_measuring(const model::Run& run) {
  // For each device, the time in large pageable copies, first uses of short-lived objects, and short waits.
  std::vector<Nanos> time(run.devices.size(), 0);
  for (const model::Transfer& transfer : run.transfers) {
    const model::Index device = device_of(run, transfer);
    if (is_large_and_pageable(transfer) && device != model::kNone) time[device] += copy_time(run, transfer);
  }
  for (const model::Allocation& allocation : run.allocations) {
    if (allocation.released == model::kNone || allocation.first_use == model::kNone ||
        run.allocations.size() < 16)
      continue;
    const model::Command& use = run.commands[allocation.first_use];
    if (const model::Index device = run.device_of(use); device != model::kNone)
      time[device] += run.calls[use.call].duration + use.duration();
  }
  for (const model::Call& call : run.calls) {
    if (call.operation != trace::Operation::kWait || call.awaited == model::kNone ||
        call.duration > 50 * kMicrosecond)
      continue;
    if (const model::Index device = run.device_of(run.commands[call.awaited]); device != model::kNone)
      time[device] += call.duration;
  }
  std::vector<model::Index> devices;
  for (model::Index device = 0; device < time.size(); ++device) {
    if (!run.is_graphics(run.devices[device]) && time_matters(run, time[device])) devices.push_back(device);
  }
  return devices;
}

}  // namespace backstall::findings
