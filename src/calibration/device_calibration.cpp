#include "calibration/device_calibration.hpp"

#include <array>
#include <charconv>

#include "platform/environment.hpp"
#include "platform/file.hpp"

namespace backstall {
namespace {

struct Field {
  std::string_view name;
  std::int64_t DeviceCalibration::*member;
};

constexpr std::array kFields{
    Field{"wait_cpu_percent", &DeviceCalibration::wait_cpu_percent},
    Field{"waits_spin", &DeviceCalibration::waits_spin},
    Field{"release_waits", &DeviceCalibration::release_waits},
    Field{"round_trip_ns", &DeviceCalibration::round_trip_ns},
    Field{"launch_ns", &DeviceCalibration::launch_ns},
    Field{"pageable_write_bytes_per_s", &DeviceCalibration::pageable_write_bytes_per_s},
    Field{"pageable_read_bytes_per_s", &DeviceCalibration::pageable_read_bytes_per_s},
    Field{"pinned_write_bytes_per_s", &DeviceCalibration::pinned_write_bytes_per_s},
    Field{"pinned_read_bytes_per_s", &DeviceCalibration::pinned_read_bytes_per_s},
    Field{"small_allocation_ns", &DeviceCalibration::small_allocation_ns},
    Field{"large_allocation_ns", &DeviceCalibration::large_allocation_ns},
    Field{"small_reuse_ns", &DeviceCalibration::small_reuse_ns},
};

}  // namespace

std::string to_text(const DeviceCalibration& calibration) {
  std::string text;
  for (const Field& field : kFields) {
    text += std::string(field.name) + "=" + std::to_string(calibration.*field.member) + "\n";
  }
  return text;
}

std::optional<DeviceCalibration> parse_calibration(std::string_view text) {
  const std::string lines = "\n" + std::string(text);
  DeviceCalibration calibration;
  for (const Field& field : kFields) {
    const std::string label = "\n" + std::string(field.name) + "=";
    const std::size_t place = lines.find(label);
    if (place == std::string::npos) return std::nullopt;
    std::int64_t& value = calibration.*field.member;
    const auto [end, error] =
        std::from_chars(lines.data() + place + label.size(), lines.data() + lines.size(), value);
    if (error != std::errc() || value < 0 || (*end != '\n' && *end != '\r')) return std::nullopt;
  }
  if (calibration.release_waits > static_cast<std::int64_t>(ReleaseWaits::kWholeContext)) return std::nullopt;
  return calibration;
}

std::string calibration_key(const std::string& device_name, const std::string& identity) {
  constexpr std::size_t kMaxNameLength = 40;
  std::string key;
  for (const char letter : device_name.substr(0, kMaxNameLength)) {
    const char lower = static_cast<char>(letter | 0x20);
    key += (letter >= '0' && letter <= '9') || (lower >= 'a' && lower <= 'z') ? letter : '-';
  }
  return key + "-" + std::to_string(std::hash<std::string>()(device_name + '\n' + identity));
}

std::filesystem::path calibration_path(const std::string& device_key) {
  std::filesystem::path path = platform::cache_folder();
  if (!path.empty()) path += "/backstall/" + device_key + ".txt";
  return path;
}

std::optional<DeviceCalibration> cached_calibration(const std::string& device_key) {
  return parse_calibration(platform::read_small_file(calibration_path(device_key)).value_or(""));
}

}  // namespace backstall
