#include "plan/lifetimes.hpp"

#include <algorithm>
#include <vector>

namespace backstall::plan {
namespace {

// The indexes of the lifetimes that take any memory, sorted by `time`.
std::vector<std::uint32_t> order_by(const Lifetimes& lifetimes, std::int64_t Lifetime::*time) {
  std::vector<std::int64_t> times(lifetimes.count);
  std::vector<std::uint32_t> order;
  order.reserve(lifetimes.count);
  for (std::uint32_t index = 0; index < lifetimes.count; ++index) {
    const Lifetime lifetime = lifetimes[index];
    times[index] = lifetime.*time;
    if (lifetime.begin < lifetime.end && lifetime.bytes > 0) order.push_back(index);
  }
  const auto time_of = [&](std::uint32_t index) { return times[index]; };
  if (!std::ranges::is_sorted(order, {}, time_of)) std::ranges::sort(order, {}, time_of);
  return order;
}

}  // namespace

void for_each_level(const Lifetimes& lifetimes,
                    const std::function<void(std::int64_t, std::uint64_t)>& visit) {
  const std::vector<std::uint32_t> by_begin = order_by(lifetimes, &Lifetime::begin);
  auto next = by_begin.begin();
  std::uint64_t level = 0;
  for (const std::uint32_t index : order_by(lifetimes, &Lifetime::end)) {
    const Lifetime ending = lifetimes[index];
    for (; next != by_begin.end(); ++next) {
      const Lifetime beginning = lifetimes[*next];
      if (beginning.begin >= ending.end) break;
      level += beginning.bytes;
      visit(beginning.begin, level);
    }
    level -= ending.bytes;
    visit(ending.end, level);
  }
}

Peak peak_of(const Lifetimes& lifetimes) {
  Peak peak;
  for_each_level(lifetimes, [&](std::int64_t time, std::uint64_t bytes) {
    if (bytes > peak.bytes) peak = {bytes, time};
  });
  return peak;
}

}  // namespace backstall::plan
