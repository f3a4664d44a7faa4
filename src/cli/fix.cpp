// The command `fix`: replaces this process with the program, with the fixes injected.

#include "cli/commands.hpp"
#include "cli/launch/injection.hpp"
#include "platform/launch.hpp"

namespace backstall::cli {

int fix(const std::vector<std::string>& program, const FixChoice& fixes) {
  Settings settings = settings_for(fixes);
  // If an outer `backstall run` is recording, it goes on recording this program.
  const Settings outer = Settings::from_environment();
  settings.spool = outer.spool;
  settings.clock = outer.clock;
  settings.duration = outer.duration;
  settings.channels = outer.channels;
  // With no process in between, signals, streams and the exit status are the program's own.
  platform::exec(injected_launch(program, settings));
}

}  // namespace backstall::cli
