// Computes memory use over time, and its peak, from the lifetimes of allocations.

#pragma once

#include <cstdint>
#include <functional>

namespace backstall::plan {

// Memory that is needed during [begin, end).
struct Lifetime {
  std::int64_t begin = 0;
  std::int64_t end = 0;
  std::uint64_t bytes = 0;

  [[nodiscard]] bool covers(std::int64_t time) const { return begin <= time && time < end; }
};

// A list of lifetimes that are worked out on demand, as storing them would take much of a report's memory.
struct Lifetimes {
  std::uint32_t count = 0;
  std::function<Lifetime(std::uint32_t)> at;

  Lifetime operator[](std::uint32_t index) const { return at(index); }
};

// Calls `visit` with the bytes in use after each beginning and each end, in order of time. At equal times,
// ends come before beginnings.
void for_each_level(const Lifetimes& lifetimes,
                    const std::function<void(std::int64_t time, std::uint64_t bytes)>& visit);

struct Peak {
  std::uint64_t bytes = 0;
  std::int64_t time = 0;  // When it is first reached.
};

Peak peak_of(const Lifetimes& lifetimes);

}  // namespace backstall::plan
