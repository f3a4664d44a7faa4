// Sleeping until another thread changes a word. It is std::atomic::wait with a time limit.

#pragma once

#include <atomic>
#include <cstdint>

#include "platform/clock.hpp"

namespace backstall::platform {

// Sleeps while `word` holds `value`, for `limit` at most. It may return early, and the limit may be
// stretched to the timer's tick.
void sleep_on(const std::atomic<std::uint32_t>& word, std::uint32_t value, Nanos limit);
void wake_all(const std::atomic<std::uint32_t>& word);

}  // namespace backstall::platform
