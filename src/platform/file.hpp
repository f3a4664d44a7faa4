#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "platform/caller_state.hpp"

// The functions that take a path and give no descriptor keep out of the program's descriptor table; see
// private_descriptors.hpp. None of these functions is a cancellation point.
namespace backstall::platform {

class FileDescriptor {
 public:
  explicit FileDescriptor(int descriptor = -1) : descriptor_(descriptor) {}
  FileDescriptor(FileDescriptor&& other) noexcept : descriptor_(std::exchange(other.descriptor_, -1)) {}
  FileDescriptor& operator=(FileDescriptor&& other) noexcept {
    std::swap(descriptor_, other.descriptor_);
    return *this;
  }
  ~FileDescriptor();

  [[nodiscard]] int get() const { return descriptor_; }
  explicit operator bool() const { return descriptor_ >= 0; }
  // Leaves it open, and to the caller.
  int release() { return std::exchange(descriptor_, -1); }

 private:
  int descriptor_;
};

// A part of a file, mapped into memory. An empty mapping means failure, with the cause in errno.
class Mapping {
 public:
  Mapping() = default;
  Mapping(Mapping&& other) noexcept : bytes_(std::exchange(other.bytes_, {})) {}
  Mapping& operator=(Mapping&& other) noexcept {
    std::swap(bytes_, other.bytes_);
    return *this;
  }
  ~Mapping();

  // Reserves the disk space first, so that a full disk is an error here and not a signal later.
  static Mapping extend_file(const FileDescriptor& file, std::uint64_t offset, std::size_t size);
  // The file's first bytes. All that map them so see each other's changes.
  static Mapping share_file(const FileDescriptor& file, std::size_t size);
  static Mapping read_file(const std::string& path);

  [[nodiscard]] std::span<std::byte> bytes() const { return bytes_; }
  explicit operator bool() const { return !bytes_.empty(); }

 private:
  Mapping(void* address, std::size_t size);
  std::span<std::byte> bytes_;
};

// These are empty on failure, with the cause in errno.
FileDescriptor open_to_read(const std::string& path);
FileDescriptor open_to_update(const std::string& path);
// Gives the number of bytes, which is less at the end of the file or at an error.
std::size_t read_at(const FileDescriptor& file, std::uint64_t offset, std::span<char> bytes);

// Growing a file past the limit would raise SIGXFSZ.
bool exceeds_file_size_limit(std::uint64_t size);
// What this user may still write to the disk that holds `file`; the largest number if that is not known.
std::uint64_t free_space(const FileDescriptor& file);

inline constexpr std::size_t kSmallFileBytes = 1 << 20;
// Up to kSmallFileBytes of a file; nothing if it cannot be opened.
std::optional<std::string> read_small_file(const std::string& path);
// Creates the file if need be. What several processes append does not mix. False on failure, with errno set.
bool append_to_file(const std::string& path, std::string_view text);
// Where a symbolic link points; empty if it is none.
std::string link_target(const std::string& path);
// The entries of a folder whose names are numbers, as in /proc.
std::vector<std::uint32_t> numbered_entries(const std::string& folder);

}  // namespace backstall::platform
