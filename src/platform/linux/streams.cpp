#include "platform/streams.hpp"

#include <fcntl.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <cstdio>
#include <string>
#include <vector>

#include "platform/linux/descriptors.hpp"

namespace backstall::platform {
namespace {

std::vector<int> descriptors_leading_to(const std::filesystem::path& path) {
  std::vector<int> descriptors;
  for (const std::uint32_t number : numbered_entries("/proc/self/fd")) {
    if (same_file("/proc/self/fd/" + std::to_string(number), path))
      descriptors.push_back(static_cast<int>(number));
  }
  return descriptors;
}

}  // namespace

static_assert(static_cast<int>(StandardStream::kInput) == STDIN_FILENO &&
              static_cast<int>(StandardStream::kOutput) == STDOUT_FILENO &&
              static_cast<int>(StandardStream::kError) == STDERR_FILENO);

bool is_terminal(StandardStream stream) { return isatty(static_cast<int>(stream)) != 0; }

bool obeys_escape_sequences(StandardStream stream) { return is_terminal(stream); }
void leave_terminal_to_program() {}

int terminal_width(StandardStream stream) {
  winsize size{};
  return ioctl(static_cast<int>(stream), TIOCGWINSZ, &size) == 0 ? size.ws_col : 0;
}

std::error_code write_to_standard_output(std::string_view bytes) {
  const bool written =
      std::fwrite(bytes.data(), 1, bytes.size(), stdout) == bytes.size() && std::fflush(stdout) == 0;
  return written ? std::error_code() : last_error();
}

void write_to_standard_error(std::string_view bytes) { std::fwrite(bytes.data(), 1, bytes.size(), stderr); }

std::filesystem::path null_device() { return "/dev/null"; }

void reserve_standard_streams() {
  for (File null; (null = open_file(null_device(), O_RDWR)) && descriptor_of(null) <= STDERR_FILENO;)
    null.release();
}

void close_inherited_files(const std::filesystem::path& still_needed) {
  std::vector<int> kept = descriptors_leading_to(still_needed);
  kept.push_back(STDERR_FILENO);
  close_inherited_descriptors(kept);
}

}  // namespace backstall::platform
