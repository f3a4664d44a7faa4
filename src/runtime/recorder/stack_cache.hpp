// The stacks that one thread has walked. Checking one of them takes nanoseconds, and a walk takes
// microseconds.

#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <vector>

#include "platform/stack.hpp"
#include "trace/format/records.hpp"

namespace backstall::runtime {

// `floor` is the address of the caller's frame, as for platform::StackWalk. Most call sites differ in it.
// `script` is the fingerprint of an interpreter's frames, in which the lines of a script differ.
class StackCache {
 public:
  [[nodiscard]] std::optional<trace::Id> find(const void* floor, std::uint64_t script) const {
    for (const Entry& entry : sets_[set_of(floor, script)]) {
      if (entry.script == script && entry.walk.still_holds(floor)) return entry.id;
    }
    return std::nullopt;
  }

  void add(const void* floor, std::uint64_t script, const platform::StackWalk& walk, trace::Id id) {
    constexpr std::size_t kMaxInSet = 32;
    Set& set = sets_[set_of(floor, script)];
    if (set.size() < kMaxInSet) {
      set.push_back({script, id, walk});
    } else {
      set[evictions_++ % kMaxInSet] = {script, id, walk};
    }
  }

 private:
  struct Entry {
    std::uint64_t script;
    trace::Id id;
    platform::StackWalk walk;
  };
  using Set = std::vector<Entry>;
  static constexpr std::size_t kSets = 61;

  static std::size_t set_of(const void* floor, std::uint64_t script) {
    return (reinterpret_cast<std::uintptr_t>(floor) + script) % kSets;
  }

  std::array<Set, kSets> sets_;
  std::size_t evictions_ = 0;
};

}  // namespace backstall::runtime
