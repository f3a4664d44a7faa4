#include "platform/fine_timer.hpp"

#include <windows.h>

#include <optional>

namespace backstall::platform {
namespace {

constexpr UINT kFineTimerMilliseconds = 1;
constexpr ULONG kIgnoreTimerResolution = PROCESS_POWER_THROTTLING_IGNORE_TIMER_RESOLUTION;

// The library is never unloaded. The program's folder is not searched, as it may hold another of that name.
template <class Function>
Function* find_in_system_library(const wchar_t* library, const char* name) {
  HMODULE module = LoadLibraryExW(library, nullptr, LOAD_LIBRARY_SEARCH_SYSTEM32);
  if (module == nullptr) return nullptr;
  auto* address = reinterpret_cast<void*>(GetProcAddress(module, name));
  return reinterpret_cast<Function*>(address);
}

bool call_multimedia_timer(const char* name) {
  auto* function = find_in_system_library<UINT(UINT)>(L"winmm.dll", name);
  return function != nullptr && function(kFineTimerMilliseconds) == 0;
}

// `name` is GetProcessInformation or SetProcessInformation.
bool exchange_power_throttling(const char* name, PROCESS_POWER_THROTTLING_STATE& state) {
  auto* function = find_in_system_library<decltype(GetProcessInformation)>(L"kernel32.dll", name);
  return function != nullptr &&
         function(GetCurrentProcess(), ProcessPowerThrottling, &state, sizeof state) != 0;
}

// Nothing before Windows 11.
std::optional<PROCESS_POWER_THROTTLING_STATE> power_throttling() {
  PROCESS_POWER_THROTTLING_STATE state{PROCESS_POWER_THROTTLING_CURRENT_VERSION, 0, 0};
  return exchange_power_throttling("GetProcessInformation", state) ? std::optional(state) : std::nullopt;
}

bool set_power_throttling(PROCESS_POWER_THROTTLING_STATE state) {
  return exchange_power_throttling("SetProcessInformation", state);
}

}  // namespace

bool has_timer_tick() { return true; }

FineTimer::FineTimer() : is_granted_(call_multimedia_timer("timeBeginPeriod")) {
  // Windows 11 ignores the request of a process whose windows are hidden, unless the process opts out of
  // that. If the program has made this choice itself, its choice stands.
  std::optional state = is_granted_ ? power_throttling() : std::nullopt;
  if (!state || (state->ControlMask & kIgnoreTimerResolution) != 0) return;
  state->ControlMask |= kIgnoreTimerResolution;
  state->StateMask &= ~kIgnoreTimerResolution;
  overrides_power_saving_ = set_power_throttling(*state);
}

FineTimer::~FineTimer() {
  if (is_granted_) call_multimedia_timer("timeEndPeriod");
  std::optional state = overrides_power_saving_ ? power_throttling() : std::nullopt;
  if (!state || (state->StateMask & kIgnoreTimerResolution) != 0) return;
  state->ControlMask &= ~kIgnoreTimerResolution;
  set_power_throttling(*state);
}

}  // namespace backstall::platform
