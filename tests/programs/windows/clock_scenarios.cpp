// Programs that say how Backstall slept in their waits. They run under tests/windows/coarse_timer.

#include <windows.h>

#include <climits>
#include <sstream>
#include <string>

#include "tests/programs/scenario.hpp"

namespace scenario {
namespace {

template <class Function>
Function* function_in(const wchar_t* library, const char* name) {
  auto* address = reinterpret_cast<void*>(GetProcAddress(LoadLibraryW(library), name));
  return reinterpret_cast<Function*>(address);
}

// waits_in_phases STEP,...: a step is NAME:COUNT:MILLISECONDS, or `fine` or `coarse` to change the timer
// period. For each phase it prints in how many waits Backstall slept on a timer, and in how many until a
// callback.
// The phase called `until` ends after five such waits, for which a busy machine may need many tries.
SCENARIO(waits_in_phases) {
  auto* timer_sleeps = function_in<int()>(L"coarse_timer.dll", "count_timer_sleeps");
  auto* address_waits = function_in<int()>(L"coarse_timer.dll", "count_address_waits");
  const Buffer data = session.buffer(sizeof(float));
  // The first launch may compile.
  session.enqueue_work(data, 1);
  session.sleep_until_done();
  std::istringstream steps(word(0));
  for (std::string step; std::getline(steps, step, ',');) {
    if (step == "fine" || step == "coarse") {
      function_in<UINT(UINT)>(L"winmm.dll", step == "fine" ? "timeBeginPeriod" : "timeEndPeriod")(1);
      continue;
    }
    const std::size_t first = step.find(':');
    const std::size_t last = step.rfind(':');
    const int enough = step.starts_with("until:") ? 5 : INT_MAX;
    int on_timer = 0;
    int on_callback = 0;
    for (int left = number_from(step.substr(first + 1, last - first - 1));
         left > 0 && on_timer + on_callback < enough; --left) {
      session.enqueue_work(data, number_from(step.substr(last + 1)));
      const int sleeps_before = timer_sleeps();
      const int waits_before = address_waits();
      check(clFinish(session.queue()));
      on_timer += timer_sleeps() > sleeps_before ? 1 : 0;
      on_callback += address_waits() > waits_before ? 1 : 0;
    }
    say((step.substr(0, first) + " on timer").c_str(), on_timer);
    say((step.substr(0, first) + " on callback").c_str(), on_callback);
  }
}

}  // namespace
}  // namespace scenario
