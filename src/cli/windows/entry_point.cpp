// Where the backstall command starts on Windows. The arguments of main would be in the user's code page,
// which cannot hold every name.

#include <string>
#include <utility>
#include <vector>

#include "cli/main.hpp"
#include "platform/windows/wide_text.hpp"

// NOLINTBEGIN(misc-use-internal-linkage): MinGW's start-up code refers to both.
extern "C" {

// Wildcards are the program's to expand. Some builds of MinGW would do that before wmain.
int _dowildcard = 0;  // NOLINT(readability-identifier-naming, bugprone-reserved-identifier)

int wmain(int count, wchar_t** wide_words) {
  std::vector<std::string> words;
  for (int i = 1; i < count; ++i) words.push_back(backstall::platform::utf8(wide_words[i]));
  return backstall::cli::run_command_line(std::move(words));
}
}
// NOLINTEND(misc-use-internal-linkage)
