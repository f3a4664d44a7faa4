// The stacks that one thread has walked. Checking one of them takes nanoseconds, and a walk takes
// microseconds.

#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <utility>
#include <vector>

#include "platform/stack.hpp"
#include "trace/format/records.hpp"

namespace backstall::runtime {

// `floor` is the address of the caller's frame, as for platform::StackWalk. Most call sites differ in it.
class StackCache {
 public:
  [[nodiscard]] std::optional<trace::Id> find(const void* floor) const {
    for (const auto& [walk, id] : sets_[set_of(floor)]) {
      if (walk.still_holds(floor)) return id;
    }
    return std::nullopt;
  }

  void add(const void* floor, const platform::StackWalk& walk, trace::Id id) {
    constexpr std::size_t kMaxInSet = 32;
    Set& set = sets_[set_of(floor)];
    if (set.size() < kMaxInSet) {
      set.emplace_back(walk, id);
    } else {
      set[evictions_++ % kMaxInSet] = {walk, id};
    }
  }

 private:
  using Set = std::vector<std::pair<platform::StackWalk, trace::Id>>;
  static constexpr std::size_t kSets = 61;

  static std::size_t set_of(const void* floor) { return reinterpret_cast<std::uintptr_t>(floor) % kSets; }

  std::array<Set, kSets> sets_;
  std::size_t evictions_ = 0;
};

}  // namespace backstall::runtime
