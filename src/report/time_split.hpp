// Divides a run's wall time and its CPU time into parts that add up to the totals.

#pragma once

#include <array>

#include "model/busy_times.hpp"

namespace backstall::report {

// What the program's threads do. Where several do different things at once, wall time counts for the first.
enum class HostWork : std::uint8_t {
  kCompiling,
  kExecuting,  // The driver runs a kernel or renders inside the call.
  kWaiting,
  kTransferring,
  kSwapping,
  kSettingUp,
  kAllocating,
  kLaunching,
  kQuerying,
  kOtherCalls,
  kBackstall,
  kUnrecorded,
  kProgram,
};
inline constexpr std::size_t kHostWorkCount = static_cast<std::size_t>(HostWork::kProgram) + 1;

enum class DeviceWork : std::uint8_t { kKernels, kTransfers, kNone };
inline constexpr std::size_t kDeviceWorkCount = static_cast<std::size_t>(DeviceWork::kNone) + 1;

template <class Key, class Value, std::size_t kCount>
struct EnumArray {
  Value& operator[](Key key) { return values.at(static_cast<std::size_t>(key)); }
  const Value& operator[](Key key) const { return values.at(static_cast<std::size_t>(key)); }
  std::array<Value, kCount> values{};
};
using ByHostWork = EnumArray<HostWork, Nanos, kHostWorkCount>;

// The wall time, by what the device and the host did at once.
struct WallSplit {
  EnumArray<DeviceWork, ByHostWork, kDeviceWorkCount> times;

  [[nodiscard]] Nanos of(HostWork work) const;
};
WallSplit split_wall_time(const model::Run& run, const model::BusyTimes& busy);

struct CpuSplit {
  ByHostWork times;
  Nanos driver_threads = 0;
};
// The run must have its threads' CPU times.
// It takes the threads' own clocks. A coarse one must have moved often enough, and have told about the waits.
bool can_split_cpu_time(const model::Run& run, Nanos total);
CpuSplit split_cpu_time(const model::Run& run, Nanos total);

}  // namespace backstall::report
