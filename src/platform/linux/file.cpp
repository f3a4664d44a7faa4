#include "platform/file.hpp"

#include <dirent.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/statfs.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <charconv>
#include <climits>
#include <cstring>

#include "platform/private_descriptors.hpp"

// These are raw system calls, as the C library's are cancellation points. A program's ThreadSanitizer also
// intercepts the library's, and would take a private descriptor for the program's one of the same number.
namespace backstall::platform {
namespace {

FileDescriptor open_file(const std::string& path, int flags) {
  return FileDescriptor(
      static_cast<int>(syscall(SYS_openat, AT_FDCWD, path.c_str(), flags | O_CLOEXEC, 0666)));
}

std::size_t size_of(const FileDescriptor& file) {
  return static_cast<std::size_t>(std::max<off_t>(lseek(file.get(), 0, SEEK_END), 0));
}

}  // namespace

bool exceeds_file_size_limit(std::uint64_t size) {
  rlimit limit{};
  return getrlimit(RLIMIT_FSIZE, &limit) == 0 && limit.rlim_cur != RLIM_INFINITY && size > limit.rlim_cur;
}

std::uint64_t free_space(const FileDescriptor& file) {
  struct statfs disk {};
  const bool known = syscall(SYS_fstatfs, file.get(), &disk) == 0 && disk.f_blocks > 0;
  return known ? disk.f_bavail * static_cast<std::uint64_t>(disk.f_frsize) : UINT64_MAX;
}

// Without waiting, should it be a pipe.
FileDescriptor open_to_read(const std::string& path) { return open_file(path, O_RDONLY | O_NONBLOCK); }
FileDescriptor open_to_update(const std::string& path) { return open_file(path, O_RDWR); }

std::size_t read_at(const FileDescriptor& file, std::uint64_t offset, std::span<char> bytes) {
  std::size_t done = 0;
  while (done < bytes.size()) {
    const long count = TEMP_FAILURE_RETRY(
        syscall(SYS_pread64, file.get(), bytes.data() + done, bytes.size() - done, offset + done));
    if (count <= 0) break;
    done += static_cast<std::size_t>(count);
  }
  return done;
}

FileDescriptor::~FileDescriptor() {
  const SavedErrno saved;
  if (descriptor_ >= 0) syscall(SYS_close, descriptor_);
}

Mapping::Mapping(void* address, std::size_t size) {
  if (address != MAP_FAILED) bytes_ = {static_cast<std::byte*>(address), size};
}

Mapping::~Mapping() {
  if (!bytes_.empty()) munmap(bytes_.data(), bytes_.size());
}

Mapping Mapping::extend_file(const FileDescriptor& file, std::uint64_t offset, std::size_t size) {
  if (exceeds_file_size_limit(offset + size)) {
    errno = EFBIG;
    return {};
  }
  int error = EINTR;
  while (error == EINTR) {
    error = posix_fallocate(file.get(), static_cast<off_t>(offset), static_cast<off_t>(size));
  }
  if (error != 0) {
    errno = error;
    return {};
  }
  return {mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_SHARED, file.get(), static_cast<off_t>(offset)),
          size};
}

Mapping Mapping::share_file(const FileDescriptor& file, std::size_t size) {
  if (size_of(file) < size) {
    errno = ENODATA;
    return {};
  }
  return {mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_SHARED, file.get(), 0), size};
}

Mapping Mapping::read_file(const std::string& path) {
  Mapping mapping;
  with_private_descriptors([&] {
    const FileDescriptor file = open_to_read(path);
    if (!file) return;
    const std::size_t size = size_of(file);
    mapping = {mmap(nullptr, size, PROT_READ, MAP_PRIVATE, file.get(), 0), size};
  });
  return mapping;
}

std::optional<std::string> read_small_file(const std::string& path) {
  std::optional<std::string> content;
  with_private_descriptors([&] {
    const FileDescriptor file = open_to_read(path);
    if (!file) return;
    std::array<char, 4096> piece{};
    for (content.emplace(); content->size() < kSmallFileBytes;) {
      const long count = TEMP_FAILURE_RETRY(syscall(SYS_read, file.get(), piece.data(), piece.size()));
      if (count <= 0) break;
      content->append(piece.data(), static_cast<std::size_t>(count));
    }
  });
  return content;
}

bool append_to_file(const std::string& path, std::string_view text) {
  bool written = false;
  with_private_descriptors([&] {
    const FileDescriptor file = open_file(path, O_WRONLY | O_APPEND | O_CREAT | O_NONBLOCK | O_NOCTTY);
    if (!file) return;
    errno = EFBIG;
    written = !exceeds_file_size_limit(size_of(file) + text.size()) &&
              syscall(SYS_write, file.get(), text.data(), text.size()) == std::ssize(text);
  });
  return written;
}

std::string link_target(const std::string& path) {
  std::string target(PATH_MAX, '\0');
  target.resize(
      static_cast<std::size_t>(std::max<ssize_t>(readlink(path.c_str(), target.data(), target.size()), 0)));
  return target;
}

std::vector<std::uint32_t> numbered_entries(const std::string& folder) {
  std::vector<std::uint32_t> numbers;
  with_private_descriptors([&] {
    const FileDescriptor entries = open_file(folder, O_RDONLY | O_DIRECTORY);
    alignas(dirent64) std::array<char, 4096> piece{};
    for (ssize_t size = 0; entries && (size = getdents64(entries.get(), piece.data(), piece.size())) > 0;) {
      for (const char* place = piece.data(); place < piece.data() + size;) {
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

}  // namespace backstall::platform
