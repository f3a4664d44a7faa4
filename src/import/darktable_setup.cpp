#include "import/darktable_setup.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>

namespace backstall::imports {
namespace {

constexpr std::size_t kMaxNamedDevices = 8;
constexpr std::size_t kMaxFlags = 64;

// darktable spells a device's name as the driver does, with its platform in front, and in this form.
std::string canonical_name(std::string_view name) {
  std::string letters;
  for (const char letter : name) {
    const auto byte = static_cast<unsigned char>(letter);
    if (std::isalnum(byte) != 0) letters += static_cast<char>(std::tolower(byte));
  }
  return letters;
}

std::string_view why_opencl_is_off(std::string_view said) {
  if (contains(said, "via darktable preferences")) return "is switched off in the preferences";
  if (contains(said, "explicit user request")) return "was switched off with --disable-opencl";
  if (contains(said, "no working opencl")) return "is not available, as its library was not found";
  return contains(said, "NOT AVAILABLE") ? "is not available" : "";
}

}  // namespace

void LoggedSetup::read(const LogLine& line, std::size_t number) {
  if (!line.is_logged() || line.tag == "dt starting") read_command(line.text);
  if (!line.is_logged()) return read_device_details(line.text);
  infer_flags(line);
  if (line.tag.starts_with("dt_opencl_check")) {
    add_device(quoted_in(after(line.rest, "on device")));
  } else if (line.tag == "opencl memory" || line.tag == "opencl_profiling") {
    add_device(quoted_in(after(line.rest, "device ")));
  } else if (line.tag == "opencl_summary_statistics" && !contains(line.rest, "NOT utilized")) {
    add_device(quoted_in(line.rest));
  } else if (line.has_columns && line.title.starts_with("pipe starting") && contains(line.title, "CL")) {
    const std::string_view name = after(after(line.rest, "ID="), ", ");
    add_device(name.substr(0, name.find(' ')));
  } else if (line.tag == "opencl_init" && no_opencl_line_ == 0) {
    no_opencl_cause_ = why_opencl_is_off(line.rest);
    if (!no_opencl_cause_.empty()) no_opencl_line_ = number;
  }
}

// darktable prints its command line, and people paste theirs with the prompt.
void LoggedSetup::read_command(std::string_view text) {
  for (text = after(text, "darktable"); contains(text, " -d ") && flags_.size() < kMaxFlags;) {
    text = after(text, " -d ");
    const std::string_view flag = text.substr(0, text.find_first_not_of("abcdefghijklmnopqrstuvwxyz"));
    if (flag == "common") flags_.insert({"opencl", "pipe"});
    flags_.emplace(flag);
  }
}

void LoggedSetup::infer_flags(const LogLine& line) {
  const auto infer = [&](std::string_view flag) {
    if (!flags_.contains(flag)) flags_.emplace(flag);
  };
  if (line.tag.starts_with("dev") && contains(line.rest, "took ")) infer("perf");
  if (line.tag == "memory" || line.tag == "opencl memory") infer("memory");
  if (line.tag.starts_with("opencl") || line.tag.starts_with("dt_opencl") ||
      line.title.starts_with("pipe aborts"))
    infer("opencl");
  if (contains(line.rest, "tile (") ||
      (line.tag.starts_with("default_process_tiling") && contains(line.rest, "tiles with")))
    infer("tiling");
}

void LoggedSetup::read_device_details(std::string_view text) {
  if (text.starts_with("DEVICE:")) {
    last_device_ = quoted_in(text);
    add_device(last_device_);
  } else if (text.starts_with("DEVICE_TYPE:")) {
    (trimmed(after(text, ":")).starts_with("CPU") ? cpu_devices_ : gpu_devices_) = true;
  } else if (text.starts_with("***") && !last_device_.empty() &&
             (contains(text, "discarding") || contains(text, "insufficient") || contains(text, "disabled") ||
              contains(text, "not available") || contains(text, "missing image support"))) {
    if (std::erase(builder_.imported().devices, last_device_) > 0)
      builder_.note(
          fmt::format("darktable does not use {}: {}.", last_device_, trimmed(text.substr(0, 100), "* ")));
  }
}

void LoggedSetup::add_device(std::string_view name) {
  std::vector<std::string>& devices = builder_.imported().devices;
  if (name.empty() || std::ranges::count(devices, name) > 0) return;
  const std::string letters = canonical_name(name);
  for (std::string& known : devices) {
    const std::string known_letters = canonical_name(known);
    if (!letters.ends_with(known_letters) && !known_letters.ends_with(letters)) continue;
    if (known == known_letters) known = name;
    return;
  }
  if (devices.size() < kMaxNamedDevices) devices.emplace_back(name);
}

void LoggedSetup::finish() {
  builder_.imported().device_is_cpu = cpu_devices_ && !gpu_devices_;
  if (no_opencl_line_ != 0)
    builder_.warn(no_opencl_line_,
                  "says that OpenCL " + no_opencl_cause_ + ", so every filter runs on the CPU");
}

void LoggedSetup::note_missing(const std::string& what, std::initializer_list<std::string_view> flags,
                               std::string_view pronoun) {
  std::string to_add;
  for (const std::string_view flag : flags) {
    if (!flags_.contains(flag) && !flags_.contains("all")) to_add += fmt::format("-d {} ", flag);
  }
  builder_.note(to_add.empty() ? what + "." : fmt::format("{}; {}prints {}.", what, to_add, pronoun));
}

}  // namespace backstall::imports
