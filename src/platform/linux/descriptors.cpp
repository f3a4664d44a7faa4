#include "platform/linux/descriptors.hpp"

#include <dirent.h>
#include <fcntl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <climits>
#include <cstring>

#include "platform/linux/private_descriptors.hpp"

namespace backstall::platform {

// A raw system call, for the reasons given in file.cpp.
File open_file(const std::filesystem::path& path, int flags) {
  return file_from(static_cast<int>(syscall(SYS_openat, AT_FDCWD, path.c_str(), flags | O_CLOEXEC, 0666)));
}

bool write_all(const File& file, std::span<const std::byte> bytes) {
  while (!bytes.empty()) {
    const ssize_t written = TEMP_FAILURE_RETRY(write(descriptor_of(file), bytes.data(), bytes.size()));
    if (written < 0) return false;
    bytes = bytes.subspan(static_cast<std::size_t>(written));
  }
  return true;
}

bool exceeds_file_size_limit(std::uint64_t size) {
  rlimit limit{};
  return getrlimit(RLIMIT_FSIZE, &limit) == 0 && limit.rlim_cur != RLIM_INFINITY && size > limit.rlim_cur;
}

std::string link_target(const std::filesystem::path& path) {
  std::string target(PATH_MAX, '\0');
  target.resize(
      static_cast<std::size_t>(std::max<ssize_t>(readlink(path.c_str(), target.data(), target.size()), 0)));
  return target;
}

std::vector<std::uint32_t> numbered_entries(const std::filesystem::path& folder) {
  std::vector<std::uint32_t> numbers;
  with_private_descriptors([&] {
    const File entries = open_file(folder, O_RDONLY | O_DIRECTORY);
    alignas(dirent64) std::array<char, 4096> buffer{};
    for (ssize_t size = 0;
         entries && (size = getdents64(descriptor_of(entries), buffer.data(), buffer.size())) > 0;) {
      for (const char* place = buffer.data(); place < buffer.data() + size;) {
        const auto* entry = reinterpret_cast<const dirent64*>(place);
        const char* name = place + offsetof(dirent64, d_name);
        std::uint32_t number = 0;
        if (std::from_chars(name, name + std::strlen(name), number).ec == std::errc())
          numbers.push_back(number);
        place += entry->d_reclen;
      }
    }
  });
  return numbers;
}

void close_inherited_descriptors(const std::vector<int>& except) {
  const File null = open_file("/dev/null", O_RDWR);
  for (const std::uint32_t number : numbered_entries("/proc/self/fd")) {
    const auto descriptor = static_cast<int>(number);
    // This process opens its own with FD_CLOEXEC, which an inherited one cannot have had.
    if (fcntl(descriptor, F_GETFD) != 0 || std::ranges::count(except, descriptor) > 0) continue;
    if (descriptor > STDERR_FILENO || dup2(descriptor_of(null), descriptor) < 0) close(descriptor);
  }
}

}  // namespace backstall::platform
