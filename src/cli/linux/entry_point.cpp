// Where the backstall command starts on Linux.

#include <algorithm>

#include "cli/main.hpp"

int main(int count, char** words) {
  return backstall::cli::run_command_line({words + std::min(count, 1), words + count});
}
