#include "backends/cuda/calibration/experiments.hpp"

#include <algorithm>
#include <optional>
#include <stdexcept>
#include <vector>

#include "backends/cuda/calibration/installation.hpp"
#include "backends/cuda/calibration/session.hpp"
#include "calibration/device_calibration.hpp"
#include "calibration/median_time.hpp"

namespace backstall::cuda::calibration {
namespace {

constexpr Nanos kKernelLength = 20 * kMillisecond;
constexpr std::size_t kSmallBytes = DeviceCalibration::kSmallAllocationBytes;

// The size exceeds the caches of most processors, unless the device is small.
std::size_t transfer_size(const api::Table& driver, CUdevice device) {
  std::size_t total = 0;
  check_step(driver.cuDeviceTotalMem_v2(&total, device), "asking for the memory's size");
  return std::min<std::size_t>(128 << 20, total / 16);
}

class Experiments {
 public:
  Experiments(const api::Table& driver, CUdevice device)
      : driver_(driver), session_(driver, device), transfer_bytes_(transfer_size(driver, device)) {}

  DeviceCalibration run_all() {
    measure_allocations();
    const DeviceMemory counter(driver_, kSmallBytes);
    measure_launches(counter);
    measure_waits(counter);
    measure_releases(counter);
    measure_pinned_rates();
    return run_pageable();
  }

  DeviceCalibration run_pageable() {
    std::vector<std::byte> pageable(transfer_bytes_, std::byte{1});
    measure_rates(pageable.data(), calibration_.pageable_write_bytes_per_s,
                  calibration_.pageable_read_bytes_per_s);
    return calibration_;
  }

 private:
  // This runs first, as the driver allocates faster while another small buffer is alive.
  void measure_allocations() {
    const Nanos small = median_time(200, [&] { session_.run_kernel({driver_, kSmallBytes}, 0); });
    const DeviceMemory kept_small(driver_, kSmallBytes);
    calibration_.small_reuse_ns = median_time(200, [&] { session_.run_kernel(kept_small, 0); });
    calibration_.small_allocation_ns = std::max<Nanos>(small - calibration_.small_reuse_ns, 0);
    constexpr std::size_t kSize = DeviceCalibration::kLargeAllocationBytes;
    const Nanos large = median_time(9, [&] { session_.clear({driver_, kSize}, kSize); });
    const DeviceMemory kept_large(driver_, kSize);
    calibration_.large_allocation_ns =
        std::max<Nanos>(large - median_time(9, [&] { session_.clear(kept_large, kSize); }), 0);
  }

  void measure_launches(const DeviceMemory& counter) {
    constexpr int kLaunchesPerWait = 100;
    calibration_.round_trip_ns = median_time(500, [&] { session_.run_kernel(counter, 0); });
    const Nanos stream = median_time(10, [&] {
      for (int i = 0; i < kLaunchesPerWait; ++i) session_.launch(counter, 0);
      session_.finish();
    });
    calibration_.launch_ns = stream / kLaunchesPerWait;
  }

  void measure_waits(const DeviceMemory& counter) {
    const Nanos start = platform::monotonic_time();
    const Nanos cpu_before = platform::thread_cpu_time();
    for (int i = 0; i < 5; ++i) session_.run_kernel(counter, kKernelLength);
    const Nanos cpu = platform::thread_cpu_time() - cpu_before;
    calibration_.wait_cpu_percent = std::min<Nanos>(100 * cpu / (platform::monotonic_time() - start), 100);
    calibration_.waits_spin = calibration_.wait_cpu_percent >= 30 ? 1 : 0;
  }

  // The driver does not know which memory a kernel uses, so a release waits for all work or for none.
  void measure_releases(const DeviceMemory& counter) {
    std::optional<DeviceMemory> released;
    std::vector<double> times;
    for (int trial = 0; trial < 3; ++trial) {
      released.emplace(driver_, kSmallBytes);
      const Nanos start = platform::monotonic_time();
      session_.launch(counter, kKernelLength);
      released.reset();
      times.push_back(static_cast<double>(platform::monotonic_time() - start));
      session_.finish();
    }
    const bool blocks = static_cast<Nanos>(median(times)) > kKernelLength / 2;
    calibration_.release_waits =
        static_cast<std::int64_t>(blocks ? ReleaseWaits::kWholeContext : ReleaseWaits::kNothing);
  }

  void measure_pinned_rates() {
    void* address = nullptr;
    check_step(driver_.cuMemHostAlloc(&address, transfer_bytes_, 0), "allocating pinned memory");
    const auto release = [&](void* memory) { driver_.cuMemFreeHost(memory); };
    const std::unique_ptr<void, decltype(release)> pinned(address, release);
    measure_rates(address, calibration_.pinned_write_bytes_per_s, calibration_.pinned_read_bytes_per_s);
  }

  void measure_rates(void* host, std::int64_t& upload, std::int64_t& download) const {
    const DeviceMemory memory(driver_, transfer_bytes_);
    const auto rate = [&](auto transfer) {
      const Nanos time = median_time(5, [&] {
        check_step(transfer(), "a transfer");
        session_.finish();
      });
      return static_cast<std::int64_t>(static_cast<double>(transfer_bytes_) / to_seconds(time));
    };
    upload = rate([&] { return driver_.cuMemcpyHtoD_v2(memory.address(), host, transfer_bytes_); });
    download = rate([&] { return driver_.cuMemcpyDtoH_v2(host, memory.address(), transfer_bytes_); });
  }

  const api::Table& driver_;
  Session session_;
  std::size_t transfer_bytes_;
  DeviceCalibration calibration_;
};

}  // namespace

std::string run_experiment(const std::string& name) {
  const Installation installation;
  if (name == kSurvey) return to_text(installation.survey);
  for (std::size_t i = 0; i < installation.devices.size(); ++i) {
    const std::string& key = installation.survey.devices[i].key;
    if (name != kCalibration + key && name != kPageableRates + key) continue;
    Experiments experiments(installation.driver, installation.devices[i]);
    return to_text(name == kCalibration + key ? experiments.run_all() : experiments.run_pageable());
  }
  throw std::runtime_error("this machine has no device " + name);
}

}  // namespace backstall::cuda::calibration
