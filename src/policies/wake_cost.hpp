// A first guess at whether a loop can afford the cold caches with which its thread wakes from a sleep.

#pragma once

#include <algorithm>

#include "policies/backoff.hpp"

namespace backstall::policies {

// The more code a thread runs between two waits, the more it has to fetch again: a tight loop loses about 25
// microseconds, an interpreter that runs for a millisecond about 80, and a step of training 200 to 1,000.
// That must stay under 2% of the loop.
constexpr bool is_worth_cold_caches(Nanos wait, Nanos host_time) {
  return wait + host_time >= kMinWaitWorthWakingFrom + 4 * std::min(host_time, 5 * kMillisecond);
}

}  // namespace backstall::policies
