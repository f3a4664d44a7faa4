#include "platform/display.hpp"

#include <windows.h>

#include "platform/library.hpp"

namespace backstall::platform {

Nanos display_period() {
  const auto read_mode = reinterpret_cast<decltype(&EnumDisplaySettingsW)>(
      Library::load("user32.dll").symbol("EnumDisplaySettingsW"));
  DEVMODEW mode{};
  mode.dmSize = sizeof mode;
  // The rates 0 and 1 stand for the hardware's default, which Windows does not know.
  if (read_mode == nullptr || read_mode(nullptr, ENUM_CURRENT_SETTINGS, &mode) == 0 ||
      mode.dmDisplayFrequency <= 1)
    return 0;
  // Windows rounds television's rates down: 59 stands for 60/1.001 Hz, and 23 for 24/1.001 Hz.
  const Nanos rate = mode.dmDisplayFrequency;
  const bool is_rounded_down = (rate + 1) % 24 == 0 || (rate + 1) % 30 == 0;
  return is_rounded_down ? (kSecond + kMillisecond) / (rate + 1) : kSecond / rate;
}

}  // namespace backstall::platform
