#include "model/frames.hpp"

#include "model/intervals.hpp"

namespace backstall::model {

void for_each_frame(const Run& run, const BusyTimes& busy,
                    const std::function<void(const ShownFrame&)>& visit) {
  std::vector<std::optional<ShownFrame>> open(run.processes.size());
  std::vector<UnionLength> waits(run.processes.size());
  std::size_t next_swap = 0;
  for (const Index index : run.calls_by_start) {
    if (next_swap == run.swaps.size()) break;
    const Call& call = run.calls[index];
    std::optional<ShownFrame>& frame = open[run.process_of(call)];
    if (index == run.swaps[next_swap]) {
      ++next_swap;
      if (frame) {
        frame->time.end = std::max(call.end(), frame->time.begin);
        frame->swap_time = std::min(call.duration, frame->time.length());
        frame->device_time = busy.within(frame->time);
        frame->waited = std::min(waits[frame->process].total(), frame->time.length() - frame->swap_time);
        visit(*frame);
      }
      frame = {{call.end(), call.end()}, run.process_of(call)};
      waits[frame->process] = UnionLength(call.end());
    } else if (frame) {
      waits[frame->process].add({call.start, call.start + call.waited});
      if (call.operation == trace::Operation::kOrder) continue;
      for (const Command& command : run.commands_of(call)) {
        frame->launches += run.is_launch(command) ? 1 : 0;
        if (command.transfer != kNone)
          frame->transferred_bytes += run.transfers[command.transfer].host.bytes();
      }
    }
  }
}

}  // namespace backstall::model
