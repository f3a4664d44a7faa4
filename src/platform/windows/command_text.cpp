#include "platform/windows/command_text.hpp"

#include <windows.h>

#include <algorithm>
#include <string_view>

#include "platform/process.hpp"
#include "platform/windows/wide_text.hpp"

namespace backstall::platform {
namespace {

bool is_blank(char letter) { return letter == ' ' || letter == '\t'; }

// Takes one argument from the front of `line`, by the rules of Microsoft's C library. CommandLineToArgvW
// would load shell32.dll into the program. In the program's own name, a backslash escapes nothing.
std::string take_argument(std::string_view& line, bool is_program) {
  std::string argument;
  for (bool is_quoted = false; !line.empty() && (is_quoted || !is_blank(line.front()));) {
    const std::size_t backslashes = is_program ? 0 : std::min(line.find_first_not_of('\\'), line.size());
    if (!line.substr(backslashes).starts_with('"')) {
      const std::string_view plain = line.substr(0, std::max<std::size_t>(backslashes, 1));
      argument += plain;
      line.remove_prefix(plain.size());
      continue;
    }
    argument.append(backslashes / 2, '\\');
    line.remove_prefix(backslashes + 1);
    if (backslashes % 2 == 1) {
      argument += '"';
    } else if (is_quoted && !is_program && line.starts_with('"')) {
      argument += '"';
      line.remove_prefix(1);
    } else {
      is_quoted = !is_quoted;
    }
  }
  while (!line.empty() && is_blank(line.front())) line.remove_prefix(1);
  return argument;
}

std::wstring quoted_argument(const std::wstring& argument) {
  if (!argument.empty() && argument.find_first_of(L" \t\n\v\"") == std::wstring::npos) return argument;
  std::wstring quoted = L"\"";
  std::size_t backslashes = 0;
  for (const wchar_t letter : argument) {
    if (letter == L'"') quoted.append(backslashes + 1, L'\\');
    backslashes = letter == L'\\' ? backslashes + 1 : 0;
    quoted += letter;
  }
  return quoted.append(backslashes, L'\\') + L'"';
}

}  // namespace

std::string command_line() {
  const std::string whole = utf8(GetCommandLineW());
  std::string arguments;
  for (std::string_view rest = whole; !rest.empty();)
    arguments += take_argument(rest, arguments.empty()) + '\0';
  return arguments;
}

std::wstring command_text_for(const std::vector<std::string>& arguments) {
  std::string tail(1, '\0');
  for (const std::string& argument : arguments) tail.append(argument).push_back('\0');
  if (const std::string own = command_line(); own.ends_with(tail)) {
    const std::string whole = utf8(GetCommandLineW());
    std::string_view text = whole;
    const std::size_t before = std::ranges::count(own, '\0') - arguments.size();
    for (std::size_t i = 0; i < before; ++i) take_argument(text, i == 0);
    return wide(text);
  }
  std::wstring text;
  for (const std::string& argument : arguments)
    text.append(text.empty() ? L"" : L" ").append(quoted_argument(wide(argument)));
  return text;
}

}  // namespace backstall::platform
