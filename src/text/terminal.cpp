#include "text/terminal.hpp"

#include "platform/environment.hpp"

namespace backstall {

bool is_capable_terminal(platform::StandardStream stream) {
  return platform::environment_variable("TERM") != "dumb" && platform::obeys_escape_sequences(stream);
}

}  // namespace backstall
