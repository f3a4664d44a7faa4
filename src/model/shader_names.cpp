// Gives different shaders different names. A graphics API numbers its program objects in each context, and
// reuses the numbers of deleted ones, so "program 3" may stand for many.

#include <map>
#include <tuple>

#include "model/unresolved_run.hpp"

namespace backstall::model {

void tell_shaders_apart(Run& run) {
  // A name, and the hash of its source or else its context.
  std::map<std::tuple<Index, std::uint64_t, Index>, Index> names;
  std::vector<std::uint32_t> shaders_named(run.kernel_names.size());
  for (Command& command : run.commands) {
    // A recording without variants keeps the names that its own version reported.
    if (command.kernel == kNone || run.variant_of(command) == nullptr ||
        !run.is_graphics(run.calls[command.call]))
      continue;
    const Build* build = run.build_of(command);
    const std::uint64_t text = build != nullptr ? build->text : 0;
    const auto [entry, is_new] =
        names.try_emplace({command.kernel, text, text != 0 ? kNone : command.queue}, command.kernel);
    if (is_new && ++shaders_named[command.kernel] > 1) {
      entry->second = static_cast<Index>(run.kernel_names.size());
      run.kernel_names.push_back(run.kernel_names[command.kernel] + " #" +
                                 std::to_string(shaders_named[command.kernel]));
    }
    command.kernel = entry->second;
  }
}

}  // namespace backstall::model
