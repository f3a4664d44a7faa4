#include "cli/print.hpp"

#include <system_error>

#include "platform/streams.hpp"
#include "text/printable.hpp"

namespace backstall::cli {

void print_error(const std::string& message) {
  platform::write_to_standard_error("backstall: " + printable(message) + "\n");
}

void print_output(std::string_view text) {
  if (const std::error_code error = platform::write_to_standard_output(text))
    throw std::system_error(error, "cannot write to standard output");
}

}  // namespace backstall::cli
