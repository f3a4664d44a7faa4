// The rule tiny-transfers: many small reads, writes or maps, whose time is all latency.

#include <fmt/core.h>

#include <algorithm>

#include "findings/command_overheads.hpp"
#include "findings/rules.hpp"

namespace backstall::findings {

using namespace model;

namespace {

constexpr std::uint64_t kMaxTinyBytes = 16 << 10;
constexpr std::size_t kMinTinyTransfers = 200;

ReallocVector<Index> tiny_transfers_of(const Run& run) {
  ReallocVector<Index> tiny;
  std::vector<bool> last_map_was_tiny(run.allocations.size());
  for (Index index = 0; index < run.transfers.size(); ++index) {
    const Transfer& transfer = run.transfers[index];
    const Call& call = run.calls[transfer.call];
    bool is_tiny = transfer.host.bytes() <= kMaxTinyBytes && !run.has_several_commands(call) &&
                   !run.function_of(call).has(trace::FunctionInfo::kLaunchesGraph);
    if (transfer.direction == trace::Transfer::kUnmap) {
      is_tiny = transfer.allocation != kNone && last_map_was_tiny[transfer.allocation];
    } else if (transfer.direction == trace::Transfer::kMap && transfer.allocation != kNone) {
      last_map_was_tiny[transfer.allocation] = is_tiny;
    }
    // A call that takes a millisecond for so little was waiting for work that the recording does not show.
    if (is_tiny && call.duration - call.waited < kMillisecond) tiny.push_back(index);
  }
  return tiny;
}

// A framework reads a value with an asynchronous copy and a wait for it, which goes when the copy goes.
Index wait_that_completes(const Run& run, const Transfer& transfer) {
  const Index next = transfer.call + 1;
  const bool completes = next < run.calls.size() && run.calls[next].operation == trace::Operation::kWait &&
                         run.calls[next].awaited == transfer.command &&
                         run.function_of(run.calls[transfer.call]).has(trace::FunctionInfo::kAsynchronous);
  return completes ? next : kNone;
}

// Where the calls that enqueue dominate together, the transfers among them need only a smaller share. An
// upload before each draw is also what keeps the draws from being merged.
Nanos min_tiny_transfer_time(const AnalysisContext& context) {
  Nanos enqueuing = 0;
  for (const Call& call : context.run.calls)
    enqueuing += call.first_command != kNone ? call.duration - call.waited : 0;
  const Nanos alone = real_share(context, 0.1);
  return enqueuing >= real_share(context, 0.25) ? std::min(alone, enqueuing / 8) : alone;
}

}  // namespace

void find_tiny_transfers(const AnalysisContext& context, Findings& findings) {
  const Run& run = context.run;
  ReallocVector<Index> tiny = tiny_transfers_of(run);
  if (tiny.size() < kMinTinyTransfers) return;
  const CommandOverheads overheads(context);
  CallSiteWeights places;
  Nanos time = 0;
  Nanos reading = 0;
  Nanos blocking = 0;
  std::uint64_t count = 0;
  std::uint64_t bytes = 0;
  for (const Index index : tiny) {
    const Transfer& transfer = run.transfers[index];
    const Call& call = run.calls[transfer.call];
    const Command* command = transfer.command != kNone ? &run.commands[transfer.command] : nullptr;
    const Nanos cost = command != nullptr ? overheads.of(*command) : call.duration - call.waited;
    places.add(call, cost);
    time += cost;
    reading += transfer.is_download() ? cost : 0;
    blocking += command != nullptr && command->blocking && transfer.is_upload() ? cost : 0;
    count += transfer.direction != trace::Transfer::kUnmap ? 1 : 0;
    bytes += transfer.host.bytes();
  }
  const Nanos min_time = min_tiny_transfer_time(context);
  if (count < kMinTinyTransfers || time < min_time) return;

  const bool mostly_reads = reading > time / 2;
  const std::string& api = run.api_of(run.calls[run.transfers[tiny.back()].call]).name;
  std::vector<Diagnosis> diagnoses{{mostly_reads ? Cause::kTinyReads : Cause::kTinyWrites, api}};
  if (blocking > time / 2) diagnoses.push_back({Cause::kBlockingTinyWrites, api});
  findings.push_back({
      .title = fmt::format("{} of {} on average took {}, which is latency and not bandwidth: {} each",
                           count_text(count, mostly_reads ? "read" : "transfer"), bytes_text(bytes / count),
                           time_text(time), time_text(time / static_cast<Nanos>(count))),
      .diagnoses = std::move(diagnoses),
      .where = places.heaviest(run),
      .moments = places.moments(),
      .evidence = {{"count", count},
                   {"bytes", bytes},
                   {"cost_s", to_seconds(time)},
                   {"reading_s", to_seconds(reading)}},
      .what_if =
          [&run, tiny = std::move(tiny)](WhatIf& changes) {
            for (const Index index : tiny) {
              const Index call = run.transfers[index].call;
              changes.remove_call(call);
              changes.set(call, WhatIf::kStartsAtOnce);
              if (const Index wait = wait_that_completes(run, run.transfers[index]); wait != kNone)
                changes.remove_call(wait);
              // A graphics driver holds the next draw back until a flush, and that delay shrinks with the
              // calls.
              if (run.is_graphics(run.calls[call]) && call + 1 < run.calls.size())
                changes.set(call + 1, WhatIf::kStartsAtOnce);
            }
          },
      .cost = time,
      .min_saving = min_time / 2,
  });
}

}  // namespace backstall::findings
