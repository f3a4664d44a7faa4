#include "cli/budget.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "cli/errors.hpp"
#include "cli/print.hpp"
#include "text/byte_size.hpp"
#include "text/duration.hpp"

namespace backstall::cli {
namespace {

// packaging/CMakeLists.txt reads these lines, for shell completion.
// clang-format off
constexpr std::array<std::string_view, 14> kTotals{
    "wall_s", "active_s", "cpu_s", "gpu_s", "device_busy_s", "device_overlap_s", "recording_cost_s",
    "call_count", "launch_count", "transfer_bytes",
    "peak_device_bytes", "reachable_peak_bytes", "driver_peak_bytes", "peak_host_bytes"};
// clang-format on
constexpr std::array<std::string_view, 5> kGroups{"wall_parts", "cpu_parts", "device_parts", "frames",
                                                  "verdict"};

[[noreturn]] void refuse_total(const std::string& total) {
  throw UsageError(
      fmt::format("--budget: there is no total '{}'; name one of {}, or a field of {}, as in frames.p99_s",
                  total, fmt::join(kTotals, ", "), fmt::join(kGroups, ", ")));
}

}  // namespace

Budget::Budget(const std::string& text) : text_(text) {
  std::erase(text_, ' ');
  const std::size_t sign = text_.find_first_of("<>");
  if (sign == std::string::npos || text_.compare(sign + 1, 1, "=") != 0)
    throw UsageError("--budget: '" + text +
                     "' needs <= or >=, in quotes for the shell, as in 'peak_device_bytes<=1GiB'");
  total_ = text_.substr(0, sign);
  is_upper_limit_ = text_[sign] == '<';
  const std::size_t dot = total_.find('.');
  if (dot == std::string::npos ? std::ranges::count(kTotals, total_) == 0
                               : std::ranges::count(kGroups, total_.substr(0, dot)) == 0)
    refuse_total(total_);

  const std::string amount = text_.substr(sign + 2);
  const auto refuse_amount = [&](const char* kind) {
    return UsageError(fmt::format("--budget: '{}' is not {}, which {} needs", amount, kind, total_));
  };
  if (total_.ends_with("_bytes")) {
    const std::optional<std::uint64_t> bytes = parse_byte_size(amount);
    if (!bytes) throw refuse_amount("a size such as 500M or 1GiB");
    limit_ = static_cast<double>(*bytes);
  } else if (total_.ends_with("_s") || total_.find("_s.") != std::string::npos) {
    const std::optional<Nanos> time = parse_duration(amount);
    if (!time) throw refuse_amount("a time such as 2.5 or 30ms");
    limit_ = to_seconds(*time);
  } else {
    const std::optional<double> number = parse_amount(amount);
    if (!number) throw refuse_amount("a number");
    limit_ = *number;
  }
}

std::string Budget::amount_text(double amount) const {
  if (!total_.ends_with("_bytes")) return fmt::format("{}", amount);
  return fmt::format("{:.0f} ({})", amount, bytes_text(static_cast<std::uint64_t>(amount)));
}

bool Budget::holds_for(const report::Merged& merged, const JsonObject& report) const {
  std::string path = "/" + total_;
  std::ranges::replace(path, '.', '/');
  // A merged report has some totals only for each of its runs.
  const bool is_of_each_run = !merged.is_single() && !report.find_number(path).exists;
  bool holds = true;
  for (std::size_t run = 0; run < (is_of_each_run ? merged.members.size() : 1); ++run) {
    const JsonObject::Number found =
        report.find_number(is_of_each_run ? fmt::format("/runs/{}{}", run, path) : path);
    if (!found.exists) refuse_total(total_);
    const std::string place = is_of_each_run ? " in " + merged.members[run].label : "";
    if (found.value) {
      if (is_upper_limit_ ? *found.value <= limit_ : *found.value >= limit_) continue;
      print_error(
          fmt::format("--budget: {} is not met, as it is {}{}", text_, amount_text(*found.value), place));
      holds = false;
    } else if (is_upper_limit_ && merged.totals.call_count == 0 &&
               model::imported_of(merged.members[run].run) == nullptr) {
      print_error(fmt::format(
          "--budget: {} holds only because no GPU call was recorded; add 'call_count>=1' to demand one",
          text_));
    } else {
      print_error(fmt::format("--budget: {} is not met, as it was not measured{}", text_, place));
      holds = false;
    }
  }
  return holds;
}

}  // namespace backstall::cli
