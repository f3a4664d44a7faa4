// Reads Intel's profile.mon. A kernel's row is device,queue,name,start,end,[shared,]N,c1..cN; a transfer's
// stops at the end.

#include <fmt/core.h>

#include <functional>

#include "import/formats.hpp"
#include "import/intel_counters.hpp"

namespace backstall::imports {
namespace {

struct MonRow {
  std::uint64_t device = 0;
  std::string_view name;
  std::uint64_t start = 0;
  std::uint64_t end = 0;
  std::size_t first_counter = 0;  // Its column.
  bool shared = false;            // The counters take turns from run to run.
};

bool is_mon_row(const Row& row) {
  const auto starts_with_digit = [&](std::size_t column) {
    return !row[column].empty() && is_digit(row[column].front());
  };
  return row.size() >= 5 && starts_with_digit(0) && starts_with_digit(1) && !row[2].empty() &&
         !starts_with_digit(2) && !contains(row[2], " ") && starts_with_digit(3) && starts_with_digit(4);
}

MonRow parse_mon_row(const Row& row, Numbers& numbers) {
  constexpr std::uint64_t kMaxDevices = 1024;
  MonRow parsed{numbers.count(row, 0), row[2], numbers.count(row, 3), numbers.count(row, 4), row.size()};
  if (parsed.device >= kMaxDevices) throw LineError(row.line(), "its first field is no number of a device");
  if (parsed.end != 0 && parsed.end < parsed.start) throw LineError(row.line(), "it ends before it starts");
  if (parsed.name.starts_with('.') && row.size() <= 6) return parsed;
  const bool off = row[5].starts_with('-');
  const bool is_old = !off && row.size() > 5 && numbers.count(row, 5) == row.size() - 6;
  const bool is_new =
      row.size() > 6 && (off || numbers.count(row, 5) <= 3) && numbers.count(row, 6) == row.size() - 7;
  if (!is_old && !is_new) {
    throw LineError(
        row.line(),
        fmt::format("it has {} fields, which does not fit the number of counters in the sixth or the seventh",
                    row.size()));
  }
  parsed.first_counter = is_old ? 6 : 7;
  parsed.shared = !is_old && !off;
  return parsed;
}

bool fits_mon_layout(const Row& row) {
  try {
    Numbers numbers;
    parse_mon_row(row, numbers);
    return true;
  } catch (const LineError&) {
    return false;
  }
}

// Only the last row may be cut short. Other lines may stand before and after the rows.
template <class Visit>
void for_each_mon_row(std::string_view text, RunBuilder* complaints, Visit&& visit) {
  Lines lines(text);
  Line line;
  Row row;
  Numbers numbers;
  std::optional<LineError> failure;
  std::size_t last_row = 0;
  std::size_t stray = 0;
  bool any = false;
  while (lines.next(line)) {
    row.split(line);
    const bool is_start_of_row =
        parse_count(row[0]) && (row.size() == 1 ? line.may_be_cut : parse_count(row[1]).has_value());
    if (!is_mon_row(row) && !is_start_of_row) {
      if (stray == 0 && any && row.size() > 0) stray = line.number;
      continue;
    }
    if (failure) throw LineError(*failure);
    if (stray != 0 && complaints != nullptr)
      complaints->warn(stray, "is no row of a profile, and is left out");
    stray = 0;
    last_row = line.number;
    MonRow parsed;
    try {
      if (row.size() < 5) throw LineError(line.number, "it has fewer than five fields");
      parsed = parse_mon_row(row, numbers);
    } catch (const LineError& error) {
      // A row that was cut short can only lack digits or fields.
      const bool only_short = std::string_view(error.what()).find(": field ") == std::string_view::npos;
      if (!any || !(only_short || line.may_be_cut)) throw;
      failure = error;
      continue;
    }
    any = true;
    visit(parsed, row, numbers);
  }
  if (failure && complaints != nullptr) complaints->warn_of_cut(last_row);
}

// Reading the counters zeroes them, so rows add up. An autorun row covers the time since the one before.
class CounterSumming {
 public:
  explicit CounterSumming(const IntelTimeline& timeline) : timeline_(timeline) {}

  void add(const MonRow& parsed, const Row& row, Numbers& numbers) {
    constexpr std::size_t kMaxSums = 4'000'000;
    const std::size_t count = row.size() - parsed.first_counter;
    if (count == 0) return;
    std::uint64_t start = parsed.start;
    if (parsed.name == kAutorunRow) {
      std::uint64_t& last_readout = last_readout_[parsed.device];
      start = std::max(start, last_readout);
      last_readout = std::max(last_readout, parsed.end);
      if (!timeline_.has_launch_within(start, parsed.end)) return;
    }
    CounterSums& sums = rows_[{parsed.device, std::string(parsed.name)}];
    if (sums.values.empty()) {
      kept_ += count;
      if (kept_ > kMaxSums) throw LineError(row.line(), "the kernels have more than 4,000,000 counters");
      sums = {row.line(), std::vector<std::uint64_t>(count),
              parsed.name == kAutorunRow ? 0 : timeline_.duration_of(parsed.device, parsed.name)};
    }
    if (sums.values.size() != count) {
      throw LineError(row.line(),
                      fmt::format("it has other counters than line {}, so one counter map cannot fit both",
                                  sums.first_line));
    }
    if (parsed.name == kAutorunRow && parsed.end > start)
      add_time(*sums.duration, static_cast<Nanos>(std::min<std::uint64_t>(parsed.end - start, kMaxTime)));
    for (std::size_t i = 0; i < count; ++i)
      add_count(sums.values[i], numbers.count(row, parsed.first_counter + i));
  }

  [[nodiscard]] const CounterSumsByRow& rows() const { return rows_; }

 private:
  const IntelTimeline& timeline_;
  CounterSumsByRow rows_;
  std::map<std::uint64_t, std::uint64_t> last_readout_;
  std::size_t kept_ = 0;
};

}  // namespace

void MonDetector::add(const Row& row) {
  constexpr std::size_t kMaxRows = 1000;
  constexpr std::size_t kClockDigits = 10;
  if (other_rows_ > kMaxRows) return;
  if (!is_mon_row(row)) {
    if (fitting_rows_ + other_rows_ == 0 && row.size() > 0) header_width_ = row.size();
    return;
  }
  // Small numbers can fit the layout by chance, which is the likelier cause where the table has a header.
  const bool is_other_table =
      row.size() == header_width_ && !row[2].starts_with('.') && row[3].size() < kClockDigits;
  // The reader explains times that a spreadsheet has rounded.
  const bool is_rounded = contains(row[3], "E+") || contains(row[3], "e+");
  ++(!is_other_table && (is_rounded || fits_mon_layout(row)) ? fitting_rows_ : other_rows_);
}

model::Run read_intel_mon(std::string_view text, const CounterMap* map) {
  RunBuilder builder("intel-mon", "an Intel FPGA profile");
  IntelTimeline timeline;
  bool has_counters = false;
  std::size_t shared_line = 0;
  for_each_mon_row(text, &builder, [&](const MonRow& parsed, const Row& row, Numbers& /*numbers*/) {
    const bool autorun = parsed.name == kAutorunRow;
    timeline.add(parsed.device, autorun ? "autorun kernels" : parsed.name, parsed.start, parsed.end, autorun);
    has_counters = has_counters || parsed.first_counter < row.size();
    if (parsed.shared && shared_line == 0) shared_line = row.line();
  });
  timeline.add_to(builder);
  if (!has_counters) {
    builder.note("This profile has no counters; compile the design with -profile to get them.");
  } else if (shared_line != 0) {
    builder.warn(
        shared_line,
        "has shared counters, whose meaning changes from run to run; give the profile.json made from it");
  } else if (map == nullptr) {
    builder.note(
        "This is only the timeline. For stalls, channels and memory, also give the counter map: the design's "
        "NAME.bc.profiler.xml or its .aocx.");
  } else {
    CounterSumming summing(timeline);
    for_each_mon_row(text, nullptr, std::bind_front(&CounterSumming::add, &summing));
    add_counters(summing.rows(), *map, timeline, builder);
  }
  return std::move(builder).finish();
}

}  // namespace backstall::imports
