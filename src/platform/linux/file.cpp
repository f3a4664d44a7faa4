#include "platform/file.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>

#include "platform/caller_state.hpp"
#include "platform/linux/descriptors.hpp"
#include "platform/linux/private_descriptors.hpp"

// This file uses raw system calls, as the C library's are cancellation points. A program's ThreadSanitizer
// also intercepts the library's, and would mistake a private descriptor for the program's of the same number.
namespace backstall::platform {
namespace {

File open_with_error(const std::filesystem::path& path, int flags, std::error_code& error) {
  File file = open_file(path, flags);
  error = file ? std::error_code() : last_error();
  return file;
}

}  // namespace

File::~File() {
  const SavedErrorState saved;
  if (*this) syscall(SYS_close, descriptor_of(*this));
}

File File::open_to_read(const std::filesystem::path& path, std::error_code& error) {
  // Without O_NONBLOCK, opening a named pipe would wait for a writer.
  return open_with_error(path, O_RDONLY | O_NONBLOCK, error);
}

File File::open_to_update(const std::filesystem::path& path, std::error_code& error) {
  return open_with_error(path, O_RDWR, error);
}

File File::open_shared(const std::string& shared_path, const std::string& folder_name,
                       std::error_code& error) {
  if (link_target(shared_path).find("/" + folder_name + "/") != std::string::npos)
    return open_to_update(shared_path, error);
  error = std::make_error_code(std::errc::no_such_file_or_directory);
  return {};
}

File File::reopen_to_read(std::error_code& error) const { return open_to_read(own_path(), error); }

std::uint64_t File::size() const {
  return static_cast<std::uint64_t>(std::max<off_t>(lseek(descriptor_of(*this), 0, SEEK_END), 0));
}

std::size_t File::read_at(std::uint64_t offset, std::span<char> bytes) const {
  std::size_t done = 0;
  while (done < bytes.size()) {
    const long count = TEMP_FAILURE_RETRY(
        syscall(SYS_pread64, descriptor_of(*this), bytes.data() + done, bytes.size() - done, offset + done));
    if (count <= 0) break;
    done += static_cast<std::size_t>(count);
  }
  return done;
}

bool File::write_at(std::uint64_t offset, std::string_view bytes) const {
  return TEMP_FAILURE_RETRY(syscall(SYS_pwrite64, descriptor_of(*this), bytes.data(), bytes.size(),
                                    offset)) == std::ssize(bytes);
}

void File::lock_byte(std::uint64_t offset) const {
  struct flock lock {
    F_RDLCK, SEEK_SET, static_cast<off_t>(offset), 1, 0
  };
  syscall(SYS_fcntl, descriptor_of(*this), F_OFD_SETLK, &lock);
}

std::optional<bool> File::is_byte_locked(std::uint64_t offset) const {
  struct flock lock {
    F_WRLCK, SEEK_SET, static_cast<off_t>(offset), 1, 0
  };
  if (syscall(SYS_fcntl, descriptor_of(*this), F_OFD_GETLK, &lock) != 0) return std::nullopt;
  return lock.l_type != F_UNLCK;
}

std::uint64_t File::free_space() const {
  struct statfs disk {};
  const bool known = syscall(SYS_fstatfs, descriptor_of(*this), &disk) == 0 && disk.f_blocks > 0;
  return known ? disk.f_bavail * static_cast<std::uint64_t>(disk.f_frsize) : UINT64_MAX;
}

std::filesystem::path File::own_path() const {
  return "/proc/self/fd/" + std::to_string(descriptor_of(*this));
}

std::string File::shared_path() const {
  // This process's number in /proc differs from getpid() if /proc belongs to an outer namespace.
  return "/proc/" + link_target("/proc/self") + "/fd/" + std::to_string(descriptor_of(*this));
}

Mapping::Mapping(void* address, std::size_t size, std::error_code& error) {
  error = address != MAP_FAILED ? std::error_code() : last_error();
  if (!error) bytes_ = {static_cast<std::byte*>(address), size};
}

Mapping::~Mapping() {
  if (!bytes_.empty()) munmap(bytes_.data(), bytes_.size());
}

Mapping Mapping::extend_file(const File& file, std::uint64_t offset, std::size_t size,
                             std::error_code& error) {
  const auto start = static_cast<off_t>(offset);
  int cause = exceeds_file_size_limit(offset + size) ? EFBIG : EINTR;
  while (cause == EINTR) cause = posix_fallocate(descriptor_of(file), start, static_cast<off_t>(size));
  if (cause != 0) {
    error = {cause, std::generic_category()};
    return {};
  }
  return {mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_SHARED, descriptor_of(file), start), size, error};
}

Mapping Mapping::share_file(const File& file, std::size_t size, std::error_code& error) {
  if (file.size() < size) {
    error = {ENODATA, std::generic_category()};
    return {};
  }
  return {mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_SHARED, descriptor_of(file), 0), size, error};
}

std::byte* Mapping::share_for_good(const std::filesystem::path& path, std::size_t size) {
  Mapping mapping;
  with_private_descriptors([&] {
    std::error_code ignored;
    mapping = share_file(File::open_to_update(path, ignored), size, ignored);
  });
  return std::exchange(mapping.bytes_, {}).data();
}

Mapping Mapping::read_file(const std::filesystem::path& path, std::error_code& error) {
  Mapping mapping;
  with_private_descriptors([&] {
    const File file = File::open_to_read(path, error);
    if (!file) return;
    const std::size_t size = file.size();
    mapping = {mmap(nullptr, size, PROT_READ, MAP_PRIVATE, descriptor_of(file), 0), size, error};
  });
  return mapping;
}

std::optional<std::string> read_small_file(const std::filesystem::path& path) {
  std::optional<std::string> content;
  with_private_descriptors([&] {
    std::error_code ignored;
    const File file = File::open_to_read(path, ignored);
    if (!file) return;
    std::array<char, 4096> buffer{};
    for (content.emplace(); content->size() < kSmallFileBytes;) {
      const long count =
          TEMP_FAILURE_RETRY(syscall(SYS_read, descriptor_of(file), buffer.data(), buffer.size()));
      if (count <= 0) break;
      content->append(buffer.data(), static_cast<std::size_t>(count));
    }
  });
  return content;
}

std::error_code append_to_file(const std::filesystem::path& path, std::string_view text) {
  std::error_code error;
  with_private_descriptors([&] {
    const File file = open_with_error(path, O_WRONLY | O_APPEND | O_CREAT | O_NONBLOCK | O_NOCTTY, error);
    if (!file) return;
    errno = EFBIG;  // Also stands for a short write, which sets no errno.
    if (exceeds_file_size_limit(file.size() + text.size()) ||
        syscall(SYS_write, descriptor_of(file), text.data(), text.size()) != std::ssize(text))
      error = last_error();
  });
  return error;
}

bool same_file(const std::filesystem::path& first, const std::filesystem::path& second) {
  struct stat one {};
  struct stat other {};
  return stat(first.c_str(), &one) == 0 && stat(second.c_str(), &other) == 0 && one.st_dev == other.st_dev &&
         one.st_ino == other.st_ino;
}

bool is_out_of_space(std::error_code error) {
  return error == std::errc::no_space_on_device || error == std::errc::file_too_large ||
         error == std::error_condition(EDQUOT, std::generic_category());
}

}  // namespace backstall::platform
