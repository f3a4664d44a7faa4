#include "findings/command_overheads.hpp"

#include <algorithm>

namespace backstall::findings {

using namespace model;

CommandOverheads::CommandOverheads(const AnalysisContext& context)
    : run_(context.run), idle_microseconds_(run_.commands.size()) {
  // No driver takes longer to start a command, so a longer pause has some other cause.
  constexpr Nanos kMaxLatency = 100 * kMicrosecond;
  std::vector<ReallocVector<Index>> unawaited(run_.threads.size());
  for (const Index index : run_.calls_by_start) {
    const Call& call = run_.calls[index];
    // A software renderer's work is timed too roughly to tell when it is idle.
    if (run_.is_graphics(call) && run_.renders_in_software(run_.process_of(call))) continue;
    ReallocVector<Index>& commands = unawaited[call.thread];
    if (call.awaited != kNone && !commands.empty()) {
      const Nanos idle = call.waited - context.device_busy.within({call.start, call.start + call.waited});
      const Nanos each = std::min(idle / static_cast<Nanos>(commands.size()), kMaxLatency);
      for (const Index command : commands)
        idle_microseconds_[command] = static_cast<std::uint8_t>(each / kMicrosecond);
      commands.truncate(0);
    }
    for (const Command& command : run_.commands_of(call)) {
      if (!command.blocking && call.operation != trace::Operation::kOrder)
        commands.push_back(run_.index_of(command));
    }
  }
}

Nanos CommandOverheads::of(const Command& command) const {
  const Call& call = run_.calls[command.call];
  return call.duration - call.waited + idle_microseconds_[run_.index_of(command)] * kMicrosecond;
}

}  // namespace backstall::findings
