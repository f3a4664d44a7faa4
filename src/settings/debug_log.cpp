#include "settings/debug_log.hpp"

#include <algorithm>
#include <array>
#include <chrono>
#include <cstdio>
#include <new>

#include "platform/environment.hpp"
#include "platform/file.hpp"
#include "platform/process.hpp"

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
  // Never destroyed, as programs call GPU APIs from their exit handlers.
  static const auto* const kPath = new std::string(platform::environment_variable(kLogVariable));
  return *kPath;
}

std::error_code try_log_line(std::initializer_list<std::string_view> parts) noexcept {
  try {
    if (log_path().empty()) return {};
    std::string line = time_of_day() + " " + platform::program_name() + "[" +
                       std::to_string(platform::current_process()) + "] ";
    for (const std::string_view part : parts) line += part;
    // Names and paths must neither end the line nor send control codes to the terminal that shows it.
    std::ranges::replace_if(
        line, [](unsigned char letter) { return letter < ' ' || letter == 0x7f; }, '?');
    return platform::append_to_file(log_path(), line + "\n");
  } catch (const std::bad_alloc&) {
    return std::make_error_code(std::errc::not_enough_memory);
  }
}

}  // namespace backstall
