#include "runtime/recorder/ranges.hpp"

namespace backstall::runtime {
namespace {

void write_range(ThreadLog& log, const OpenRange& range) {
  // A thread that makes no calls has no other moment at which to give up its full extents.
  if (log.depth == 0) log.writer.drop_full_extents();
  log.write(range.record, std::as_bytes(std::span(range.name)));
}

}  // namespace

OpenRange begin_range(ThreadLog& log, std::string_view name, RangeScope scope) {
  constexpr std::size_t kMaxNameBytes = 255;
  OpenRange range{{.id = ++log.process.last_range,
                   .start = log.now(),
                   .end = trace::Range::kOpen,
                   .thread = scope == RangeScope::kThread ? log.thread : 0},
                  std::string(name.substr(0, kMaxNameBytes))};
  write_range(log, range);
  return range;
}

void end_range(ThreadLog& log, OpenRange& range) {
  range.record.end = log.now();
  write_range(log, range);
}

void push_range(ThreadLog& log, RangeStack& stack, std::string_view name) {
  if (stack.depth < kMaxOpenRanges) stack.ranges.push_back(begin_range(log, name, RangeScope::kThread));
  ++stack.depth;
}

void pop_range(ThreadLog& log, RangeStack& stack) {
  if (stack.depth == 0) return;
  if (--stack.depth >= kMaxOpenRanges) return;
  end_range(log, stack.ranges.back());
  stack.ranges.pop_back();
}

}  // namespace backstall::runtime
