#include "text/terminal.hpp"

#include <cstdlib>
#include <string_view>

#include "platform/process.hpp"

namespace backstall {

bool is_capable_terminal(int descriptor) {
  const char* kind = std::getenv("TERM");
  return platform::is_terminal(descriptor) && (kind == nullptr || std::string_view(kind) != "dumb");
}

}  // namespace backstall
