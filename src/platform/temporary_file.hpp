// Files and folders that are removed when they are no longer needed.

#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <span>
#include <string>
#include <system_error>

#include "platform/file.hpp"

namespace backstall::platform {

// A file in the temporary folder, for data that need not fit in memory. It disappears with the process, even
// if that is killed. Failures throw std::system_error.
class TemporaryFile {
 public:
  TemporaryFile();

  void append(std::span<const std::byte> bytes);
  [[nodiscard]] std::uint64_t size() const { return size_; }
  // A path by which this process can open the file.
  [[nodiscard]] std::filesystem::path path() const { return file_.own_path(); }
  // Maps what has been appended. The mapping may outlive this object.
  [[nodiscard]] Mapping map() const;

 private:
  [[noreturn]] void fail(std::error_code error) const;

  std::string folder_;
  File file_;
  std::uint64_t size_ = 0;
};

// A new folder that only this user can enter. It is removed with this object, unless it is kept.
class TemporaryFolder {
 public:
  // Its path is `prefix` plus a random ending. Throws std::system_error with "cannot write " and `purpose`.
  TemporaryFolder(const std::string& prefix, const std::string& purpose);
  TemporaryFolder() : TemporaryFolder(temporary_prefix(), "to the temporary folder") {}
  TemporaryFolder(const TemporaryFolder&) = delete;
  TemporaryFolder& operator=(const TemporaryFolder&) = delete;
  ~TemporaryFolder();

  static std::string temporary_prefix();

  [[nodiscard]] const std::filesystem::path& path() const { return path_; }
  void keep(bool kept) { kept_ = kept; }

 private:
  std::filesystem::path path_;
  bool kept_ = false;
};

}  // namespace backstall::platform
