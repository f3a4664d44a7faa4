#include <cerrno>
#include <cstdio>
#include <system_error>

#include "cli/commands.hpp"
#include "text/terminal.hpp"

namespace backstall::cli {

void print_error(const std::string& message) {
  std::fputs(("backstall: " + printable(message) + "\n").c_str(), stderr);
}

void print_output(std::string_view text) {
  if (std::fwrite(text.data(), 1, text.size(), stdout) != text.size() || std::fflush(stdout) != 0) {
    throw std::system_error(errno, std::generic_category(), "cannot write to standard output");
  }
}

}  // namespace backstall::cli
