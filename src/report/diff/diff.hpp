// Compares two runs, for `backstall diff`.

#pragma once

#include "report/diff/regressions.hpp"
#include "report/merged.hpp"
#include "text/screen.hpp"

namespace backstall::report {

// Less is better, for every figure that is compared.
enum class Verdict { kSame, kBetter, kWorse, kNew, kGone, kUnknown };
const char* verdict_name(Verdict verdict);

// Something about a kernel's build or launches that both runs know, and that differs.
struct SetupChange {
  const char* key;    // Its name in a kernel's row of the JSON report.
  const char* label;  // For text.
  std::array<std::string, 2> value;
};

// A figure of both runs, in nanoseconds, in bytes or as a count. It is absent where it was not measured.
struct Change {
  enum class Unit { kTime, kBytes, kCount };

  std::string name;
  Unit unit = Unit::kTime;
  std::array<std::optional<std::int64_t>, 2> amount;
  // The number of calls, launches or objects that make up the amount.
  std::array<std::optional<std::uint64_t>, 2> count{0, 0};
  Verdict verdict = Verdict::kUnknown;
  std::vector<SetupChange> setup;  // Only of a kernel.

  [[nodiscard]] std::int64_t size() const { return std::abs(amount[1].value_or(0) - amount[0].value_or(0)); }
};

struct FindingChange {
  std::string identity;
  std::array<const findings::Finding*, 2> finding{};  // One may be null.
  Verdict verdict = Verdict::kSame;
};

struct TotalChange : Change {
  const char* key = "";  // Its name in the JSON output.
};

// What changed from one run to another. Every pair holds the old and then the new.
struct Diff {
  Diff(const Member& old_run, const Member& new_run);

  std::array<const Member*, 2> runs;
  std::vector<TotalChange> totals;
  std::vector<FindingChange> findings;
  // The next five lists have the largest change first.
  std::vector<Change> kernels;
  std::vector<Change> filters;  // Of a darktable log.
  std::vector<Change> calls;
  std::vector<Change> transfers;  // By direction.
  std::vector<Change> memory;     // What makes up the peak, by kind and size.
  std::vector<std::string> warnings;
  std::vector<Regression> regressions;
};

void write_text(const Diff& diff, Screen& screen, std::size_t top);
JsonObject to_json(const Diff& diff);

}  // namespace backstall::report
