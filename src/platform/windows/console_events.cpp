#include "platform/windows/console_events.hpp"

#include <atomic>

#include "platform/windows/child.hpp"

namespace backstall::platform {
namespace {

std::atomic<int> console_event_count{0};

// A handler, because a process that ignores Ctrl-C passes that on to its children.
BOOL WINAPI count_console_event(DWORD event) {
  if (event == CTRL_C_EVENT || event == CTRL_BREAK_EVENT) {
    ++console_event_count;
  } else {
    // The process is ended as soon as this returns. Until then it has a few seconds to save the recording.
    Sleep(INFINITE);
  }
  return TRUE;
}

}  // namespace

ConsoleEvents::ConsoleEvents() {
  console_event_count = 0;
  SetConsoleCtrlHandler(count_console_event, TRUE);
}

ConsoleEvents::~ConsoleEvents() { SetConsoleCtrlHandler(count_console_event, FALSE); }

std::optional<Termination> ConsoleEvents::last() const {
  return count() > 0 ? std::optional(termination_with(STATUS_CONTROL_C_EXIT)) : std::nullopt;
}

int ConsoleEvents::count() const { return console_event_count; }

}  // namespace backstall::platform
