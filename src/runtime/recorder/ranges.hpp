// Records the ranges by which a program names its own phases.

#pragma once

#include <string_view>

#include "runtime/recorder/thread_log.hpp"

namespace backstall::runtime {

// A program that never ends its ranges must not make the recorder's memory grow.
inline constexpr std::size_t kMaxOpenRanges = 4096;

enum class RangeScope { kThread, kProcess };

OpenRange begin_range(ThreadLog& log, std::string_view name, RangeScope scope);
// Any thread may end a range.
void end_range(ThreadLog& log, OpenRange& range);

void push_range(ThreadLog& log, RangeStack& stack, std::string_view name);
// It does nothing if the stack is empty.
void pop_range(ThreadLog& log, RangeStack& stack);

}  // namespace backstall::runtime
