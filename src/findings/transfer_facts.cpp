#include "findings/transfer_facts.hpp"

#include <algorithm>

namespace backstall::findings {

using model::Index;
using model::kNone;

namespace {

// Whether the transfer's call enqueued other commands too. The call's time is then not the transfer's.
bool shares_its_call(const model::Run& run, const model::Transfer& transfer) {
  if (transfer.command == kNone) return false;
  const Index second = run.calls[transfer.call].first_command + 1;
  return second < run.commands.size() && run.commands[second].call == transfer.call;
}

}  // namespace

Index device_of(const model::Run& run, const model::Transfer& transfer) {
  Index command = transfer.command;
  if (command == kNone && transfer.allocation != kNone)
    command = run.allocations[transfer.allocation].first_use;
  return command != kNone ? run.device_of(run.commands[command]) : kNone;
}

Nanos copy_time(const model::Run& run, const model::Transfer& transfer) {
  if (shares_its_call(run, transfer)) return run.commands[transfer.command].duration();
  const model::Call& call = run.calls[transfer.call];
  // The time in a call with several commands belongs to none of them.
  if (transfer.command != kNone && run.has_several_commands(call))
    return run.commands[transfer.command].duration();
  const Nanos in_call = call.duration - call.waited;
  if (transfer.command == kNone || run.commands[transfer.command].blocking) return in_call;
  return std::max(in_call, run.commands[transfer.command].duration());
}

void scale_transfer(const model::Run& run, const model::Transfer& transfer, double factor,
                    model::WhatIf& changes) {
  if (transfer.command != kNone) changes.scale_command(transfer.command, factor);
  if (!shares_its_call(run, transfer)) changes.scale_call(transfer.call, factor);
}

void remove_transfer(const model::Run& run, const model::Transfer& transfer, model::WhatIf& changes) {
  if (shares_its_call(run, transfer)) {
    changes.scale_command(transfer.command, 0);
  } else {
    changes.remove_call(transfer.call);
  }
}

bool is_large(const model::Transfer& transfer) {
  return (transfer.is_upload() || transfer.is_download()) && transfer.command != kNone &&
         transfer.host.bytes() >= (1 << 20);
}

}  // namespace backstall::findings
