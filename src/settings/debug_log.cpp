#include "settings/debug_log.hpp"

#include <algorithm>
#include <array>
#include <cerrno>
#include <chrono>
#include <cstdio>
#include <cstdlib>

#include "platform/file.hpp"
#include "platform/thread.hpp"

namespace backstall {
namespace {

// In UTC, as finding the local time would open files and take a lock of the program's.
std::string time_of_day() {
  using namespace std::chrono;
  const auto now = floor<milliseconds>(system_clock::now());
  const hh_mm_ss time(now - floor<days>(now));
  std::array<char, 32> text{};
  std::snprintf(text.data(), text.size(), "%02d:%02d:%02d.%03dZ", static_cast<int>(time.hours().count()),
                static_cast<int>(time.minutes().count()), static_cast<int>(time.seconds().count()),
                static_cast<int>(time.subseconds().count()));
  return text.data();
}

}  // namespace

const std::string& log_path() {
  // Never destroyed: programs call OpenCL from their exit handlers.
  static const auto* const kPath = [] {
    const char* value = std::getenv(kLogVariable);
    return new std::string(value != nullptr ? value : "");
  }();
  return *kPath;
}

bool log_line(std::initializer_list<std::string_view> parts) noexcept {
  try {
    if (log_path().empty()) return true;
    std::string line = time_of_day() + " " + program_invocation_short_name + "[" +
                       std::to_string(platform::current_process()) + "] ";
    for (const std::string_view part : parts) line += part;
    // Names and paths must neither end the line nor steer the terminal that shows it.
    std::ranges::replace_if(
        line, [](unsigned char letter) { return letter < ' ' || letter == 0x7f; }, '?');
    return platform::append_to_file(log_path(), line + "\n");
  } catch (const std::bad_alloc&) {
    errno = ENOMEM;
    return false;
  }
}

}  // namespace backstall
