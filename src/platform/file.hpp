// Reading, appending to and mapping files.
//
// None of these functions is a cancellation point. Those that take a path and return no File are safe to call
// inside the program, as they leave its open files alone; see file_helper.hpp.

#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <system_error>
#include <utility>

namespace backstall::platform {

// An open file, which child processes do not inherit. It is empty if it could not be opened.
class File {
 public:
  // What the system calls the file. Only the system's own folder gives it a meaning.
  enum class NativeHandle : std::intptr_t { kNone = -1 };

  File() = default;
  explicit File(NativeHandle handle) : handle_(handle) {}
  File(File&& other) noexcept : handle_(other.release()) {}
  File& operator=(File&& other) noexcept {
    std::swap(handle_, other.handle_);
    return *this;
  }
  ~File();

  static File open_to_read(const std::filesystem::path& path, std::error_code& error);
  static File open_to_update(const std::filesystem::path& path, std::error_code& error);
  // Opens, to update it, a file that another process holds open and whose shared_path() it has passed on.
  // That process may have ended, and the path may lead to a stranger's file by now. So this fails with
  // no_such_file_or_directory unless the file was created in a folder called `folder_name`.
  static File open_shared(const std::string& shared_path, const std::string& folder_name,
                          std::error_code& error);

  // The same file once more, even if it has been deleted. Closing that leaves this one's locks alone.
  [[nodiscard]] File reopen_to_read(std::error_code& error) const;

  [[nodiscard]] std::uint64_t size() const;
  // Returns the number of bytes read, which is short at the end of the file or after an error.
  [[nodiscard]] std::size_t read_at(std::uint64_t offset, std::span<char> bytes) const;
  [[nodiscard]] bool write_at(std::uint64_t offset, std::string_view bytes) const;
  // Takes a lock that hinders no reading or writing, where the file system has locks. It lasts until this
  // file is closed, and on some systems until all its mappings are gone too.
  void lock_byte(std::uint64_t offset) const;
  // Whether another open file has that lock; nothing if the file system cannot tell.
  [[nodiscard]] std::optional<bool> is_byte_locked(std::uint64_t offset) const;
  // The bytes that this user may still write to the file's disk; the largest number if that is unknown.
  [[nodiscard]] std::uint64_t free_space() const;

  // A path for this process that leads to the file even if it is a temporary one, or has been moved.
  [[nodiscard]] std::filesystem::path own_path() const;
  // For open_shared in other processes. It works while the file is open here, even after it was deleted.
  [[nodiscard]] std::string shared_path() const;

  explicit operator bool() const { return handle_ != NativeHandle::kNone; }
  [[nodiscard]] NativeHandle native_handle() const { return handle_; }
  // Leaves the file open, for the caller to close.
  NativeHandle release() { return std::exchange(handle_, NativeHandle::kNone); }

 private:
  NativeHandle handle_ = NativeHandle::kNone;
};

// A part of a file, mapped into memory. It is empty after a failure.
class Mapping {
 public:
  Mapping() = default;
  Mapping(Mapping&& other) noexcept : bytes_(std::exchange(other.bytes_, {})) {}
  Mapping& operator=(Mapping&& other) noexcept {
    std::swap(bytes_, other.bytes_);
    return *this;
  }
  ~Mapping();

  // Grows the file and maps the new part. It reserves the disk space first, so that a full disk is an error
  // here and not a crash at a later write.
  static Mapping extend_file(const File& file, std::uint64_t offset, std::size_t size,
                             std::error_code& error);
  // Maps the file's first `size` bytes. All processes that do so see each other's writes.
  static Mapping share_file(const File& file, std::size_t size, std::error_code& error);
  // The same, for as long as the process lives. Null after a failure.
  static std::byte* share_for_good(const std::filesystem::path& path, std::size_t size);
  // Maps the whole file, read-only. An empty file counts as a failure.
  static Mapping read_file(const std::filesystem::path& path, std::error_code& error);
  static Mapping read_file(const std::filesystem::path& path);

  [[nodiscard]] std::span<std::byte> bytes() const { return bytes_; }
  explicit operator bool() const { return !bytes_.empty(); }

 private:
  Mapping(void* address, std::size_t size, std::error_code& error);
  std::span<std::byte> bytes_;
};

inline constexpr std::size_t kSmallFileBytes = 1 << 20;
// Up to kSmallFileBytes of a file; nothing if it cannot be opened.
std::optional<std::string> read_small_file(const std::filesystem::path& path);
// Creates the file if need be. Texts that several processes append at once are not interleaved.
std::error_code append_to_file(const std::filesystem::path& path, std::string_view text);

// Unlike std::filesystem::equivalent, this also compares pipes and devices. False if either is missing.
bool same_file(const std::filesystem::path& first, const std::filesystem::path& second);

// Whether a write failed for a full disk, a quota or a limit on the size of files.
bool is_out_of_space(std::error_code error);

}  // namespace backstall::platform
