// A run's totals by function, by kernel and by transfer, which can be added up over several runs.

#pragma once

#include "model/run.hpp"
#include "report/ranges.hpp"

namespace backstall::report {

struct CallTotals : model::FunctionTotals {
  std::string name;
  bool has_page_faults = true;  // False if the system could not count them.

  void add(const CallTotals& other);
};

// How a kernel was built and launched. What the recording does not tell is empty.
struct KernelSetup {
  std::vector<std::int64_t> global_size;  // In work-items.
  std::vector<std::int64_t> local_size;   // Also empty if the driver chose it.
  std::optional<std::uint64_t> local_bytes;
  std::optional<std::uint64_t> private_bytes;
  std::optional<std::string> build_options;
};

// Of single launches that were timed.
struct LaunchTimes {
  Nanos min = 0;
  Nanos median = 0;
  Nanos max = 0;
};

struct KernelTotals {
  std::string name;
  std::uint64_t count = 0;
  std::uint64_t timed = 0;
  Nanos device_time = 0;  // With estimates for those that were not timed.
  std::optional<LaunchTimes> times;
  KernelSetup setup;      // Of the equal launches that took the most time.
  std::string signature;  // Of a C++ function, whose name may be shortened.

  void add(const KernelTotals& other);
};

// The transfers that one place makes with one function and one kind of host memory.
struct TransferTotals {
  std::string name;
  std::string direction;
  bool pinned = false;
  std::string where;
  std::uint64_t count = 0;
  std::uint64_t bytes = 0;
  Nanos time = 0;  // Without the wait for earlier work.

  void add(const TransferTotals& other);
};

// The figures that can be given for one run as well as for several.
struct Totals {
  Nanos wall = 0;
  std::optional<Nanos> cpu;
  std::optional<Nanos> device_busy;
  std::optional<std::uint64_t> peak_device_bytes;
  std::optional<std::uint64_t> reachable_peak_bytes;
  std::uint64_t call_count = 0;
  std::uint64_t launch_count = 0;
  std::uint64_t transfer_bytes = 0;
  bool device_times_sampled = false;
  std::vector<CallTotals> calls;  // These lists are sorted by time, longest first.
  std::vector<KernelTotals> kernels;
  std::vector<TransferTotals> transfers;
  std::vector<RangeTotals> ranges;

  // Adds a run that ran in parallel. Times add up, but the wall time and the peaks are the larger of the two.
  void add_parallel(const Totals& other);
};

std::vector<CallTotals> call_totals_of(const model::Run& run);
std::vector<KernelTotals> kernel_totals_of(const model::Run& run);
std::vector<TransferTotals> transfer_totals_of(const model::Run& run);

// An unmap ends what its map has counted already.
inline bool moves_bytes(const model::Transfer& transfer) {
  return transfer.direction != trace::Transfer::kUnmap;
}

// The direction's name in the JSON report.
const char* direction_name(trace::Transfer::Direction direction);

}  // namespace backstall::report
