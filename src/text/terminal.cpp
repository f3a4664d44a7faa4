#include "text/terminal.hpp"

#include <cstdlib>
#include <string_view>

namespace backstall {

bool is_capable_terminal(platform::StandardStream stream) {
  const char* kind = std::getenv("TERM");
  return platform::is_terminal(stream) && (kind == nullptr || std::string_view(kind) != "dumb");
}

}  // namespace backstall
