// What `doctor` measures about a device and its driver, and the user's cache of those measurements.

#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

namespace backstall {

// What the last release of a memory object waits for.
enum class ReleaseWaits : std::int64_t { kNothing, kOwnUses, kWholeContext };

// All values are integers, so that the program's locale cannot change how they are parsed.
struct DeviceCalibration {
  std::int64_t wait_cpu_percent = 0;
  std::int64_t waits_spin = 0;
  std::int64_t release_waits = 0;  // A ReleaseWaits.
  std::int64_t round_trip_ns = 0;  // An empty launch and its wait.
  std::int64_t launch_ns = 0;      // An empty launch among many, with no wait between them.
  std::int64_t pageable_write_bytes_per_s = 0;
  std::int64_t pageable_read_bytes_per_s = 0;
  std::int64_t pinned_write_bytes_per_s = 0;
  std::int64_t pinned_read_bytes_per_s = 0;
  // Making, using and releasing a buffer, beyond the cost of using an old one.
  std::int64_t small_allocation_ns = 0;
  std::int64_t large_allocation_ns = 0;
  std::int64_t small_reuse_ns = 0;

  static constexpr std::int64_t kSmallAllocationBytes = 64 << 10;
  static constexpr std::int64_t kLargeAllocationBytes = 64 << 20;

  bool operator==(const DeviceCalibration&) const = default;
};

// Staging copies every byte once more, so pinned memory has to win clearly.
constexpr bool staging_pays(double pageable_rate, double pinned_rate) {
  return pinned_rate >= 1.6 * pageable_rate;
}

std::string to_text(const DeviceCalibration& calibration);
// Nothing unless every value is there.
std::optional<DeviceCalibration> parse_calibration(std::string_view text);

// A file name that starts with the device's name, and changes with anything in `identity`.
std::string calibration_key(const std::string& device_name, const std::string& identity);
// Empty if the user has no cache folder.
std::filesystem::path calibration_path(const std::string& device_key);
std::optional<DeviceCalibration> cached_calibration(const std::string& device_key);

}  // namespace backstall
