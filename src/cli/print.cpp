#include "cli/print.hpp"

#include <cstdio>
#include <system_error>

#include "platform/streams.hpp"
#include "text/printable.hpp"

namespace backstall::cli {

void print_error(const std::string& message) {
  std::fputs(("backstall: " + printable(message) + "\n").c_str(), stderr);
}

void print_output(std::string_view text) {
  if (const std::error_code error = platform::write_to_standard_output(text))
    throw std::system_error(error, "cannot write to standard output");
}

}  // namespace backstall::cli
