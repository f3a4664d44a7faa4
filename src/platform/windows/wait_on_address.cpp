#include "platform/wait_on_address.hpp"

#include <windows.h>

#include <algorithm>

#include "platform/caller_state.hpp"

namespace backstall::platform {

void sleep_on(const std::atomic<std::uint32_t>& word, std::uint32_t value, Nanos limit) {
  if (limit <= 0) return;
  const SavedErrorState saved;
  // It is rounded up, as a caller that waits for a deadline would spin through the last millisecond.
  const auto milliseconds = static_cast<DWORD>(std::min<Nanos>((limit - 1) / kMillisecond + 1, INFINITE - 1));
  WaitOnAddress(const_cast<std::atomic<std::uint32_t>*>(&word), &value, sizeof value, milliseconds);
}

void wake_all(const std::atomic<std::uint32_t>& word) {
  WakeByAddressAll(const_cast<std::atomic<std::uint32_t>*>(&word));
}

}  // namespace backstall::platform
