#include "model/plausibility.hpp"

#include <stdexcept>

#include "base/time.hpp"

namespace backstall::model {

bool is_whole(const trace::RecordView& record) {
  // By kind.
  constexpr std::array<std::uint8_t, 35> kMinBytes{0,  16, 56, 40, 40, 104, 32, 8,  24, 16, 56, 8,
                                                   16, 16, 8,  40, 8,  8,   16, 40, 16, 8,  8,  24,
                                                   0,  16, 16, 32, 56, 32,  16, 16, 8,  32, 8};
  const auto kind = static_cast<std::size_t>(record.header.kind);
  return kind >= kMinBytes.size() || record.bytes.size() >= kMinBytes.at(kind);
}

void require_plausible_sums(const Run& run) {
  // Bytes have the same bound as time, which makes it 512 PiB.
  constexpr auto kMaxSum = static_cast<double>(kMaxTimeSpan);
  double time = 0;
  double bytes = 0;
  const auto add = [](double& sum, auto amount) { sum += static_cast<double>(amount); };
  for (const Call& call : run.calls) add(time, call.duration + call.cpu + call.overhead);
  for (const Command& command : run.commands) add(time, command.duration());
  for (const Thread& thread : run.threads) add(time, thread.cpu.value_or(0) + thread.callback_cpu);
  for (const Process& process : run.processes) add(time, process.cpu.value_or(0));
  for (const Transfer& transfer : run.transfers) add(bytes, transfer.host.bytes());
  for (const Allocation& allocation : run.allocations) add(bytes, allocation.bytes);
  if (std::max(time, bytes) > kMaxSum)
    throw std::runtime_error(
        "the recording is damaged: its times add up to more than 18 years, or its sizes to 512 PiB");
}

}  // namespace backstall::model
