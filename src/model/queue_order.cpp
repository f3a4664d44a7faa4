// Turns the order that a queue imposes on its device's other queues into waits between commands.

#include <algorithm>
#include <vector>

#include "model/unresolved_run.hpp"

namespace backstall::model {
namespace {

// A command's list is one piece, so a longer one is written anew at the end.
void add_waits(Run& run, Command& command, std::span<const Index> others) {
  others = others.last(std::min<std::size_t>(others.size(), UINT16_MAX - command.wait_count));
  if (others.empty()) return;
  const Index old_list = std::exchange(command.first_reference, static_cast<Index>(run.references.size()));
  run.references.append(others);
  for (Index i = 0; i < Index{command.wait_count} + command.use_count; ++i)
    run.references.push_back(run.references[old_list + i]);
  command.wait_count += static_cast<std::uint16_t>(others.size());
}

struct DeviceOrder {
  Index barrier = kNone;             // The latest command of a queue that orders the others.
  std::vector<Index> since_barrier;  // The other queues' commands after it.
};

}  // namespace

void add_waits_between_queues(Run& run) {
  if (std::ranges::none_of(run.queues, &Queue::orders_others)) return;
  std::vector<DeviceOrder> devices(run.devices.size());
  std::vector<bool> has_successor(run.commands.size());
  for (Index index = 0; index < run.commands.size(); ++index) {
    Command& command = run.commands[index];
    if (run.device_of(command) == kNone || run.queues[command.queue].independent) continue;
    DeviceOrder& device = devices[run.device_of(command)];
    // A wait that already follows from the order within a queue is left out, which keeps the lists short.
    if (command.previous != kNone) has_successor[command.previous] = true;
    if (device.barrier != kNone && (command.previous == kNone || command.previous < device.barrier))
      add_waits(run, command, {&device.barrier, 1});
    if (run.queues[command.queue].orders_others) {
      std::erase_if(device.since_barrier, [&](Index other) { return has_successor[other]; });
      add_waits(run, command, device.since_barrier);
      device = {.barrier = index};
    } else {
      device.since_barrier.push_back(index);
    }
  }
}

}  // namespace backstall::model
