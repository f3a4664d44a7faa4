// Keeps Ctrl-C, Ctrl-Break and a closed console from ending the launcher.

#pragma once

#include <windows.h>

#include <optional>

#include "platform/termination.hpp"

namespace backstall::platform {

// Every process on a console gets these events itself, so none has to be passed on. A process has one such
// object at a time.
class ConsoleEvents {
 public:
  ConsoleEvents();
  ConsoleEvents(const ConsoleEvents&) = delete;
  ConsoleEvents& operator=(const ConsoleEvents&) = delete;
  ~ConsoleEvents();

  // How the latest event would have ended this process.
  [[nodiscard]] std::optional<Termination> last() const;
  // Counts the events so far.
  [[nodiscard]] int count() const;
};

}  // namespace backstall::platform
