#include "backends/cuda/recording/events.hpp"

#include <mutex>
#include <unordered_map>

#include "runtime/per_process.hpp"

namespace backstall::cuda::recording {
namespace {

struct KnownEvents {
  std::mutex mutex;
  std::unordered_map<CUevent, trace::Id> commands;
};

}  // namespace

void set_command_of(CUevent event, trace::Id command) {
  auto& known = runtime::per_process<KnownEvents>();
  const std::lock_guard lock(known.mutex);
  if (command != 0) {
    known.commands[event] = command;
  } else {
    known.commands.erase(event);
  }
}

trace::Id command_of(CUevent event) {
  auto& known = runtime::per_process<KnownEvents>();
  const std::lock_guard lock(known.mutex);
  const auto found = known.commands.find(event);
  return found != known.commands.end() ? found->second : 0;
}

}  // namespace backstall::cuda::recording
