// Writing a file so that it appears whole or not at all.

#pragma once

#include <cstdint>
#include <filesystem>
#include <string_view>

#include "platform/file.hpp"

namespace backstall::platform {

// The bytes go to a draft, which gets the file's name on commit. A device or a pipe is written to directly.
// Failures throw std::system_error and name the file.
class OutputFile {
 public:
  // Who may read the file. kUsual means those who could read the file that it replaces, or else those who
  // can read this user's new files.
  enum class Readers { kUsual, kOwner };

  explicit OutputFile(std::filesystem::path path, Readers readers = Readers::kUsual);
  OutputFile(const OutputFile&) = delete;
  OutputFile& operator=(const OutputFile&) = delete;
  ~OutputFile();

  void write(std::string_view bytes);
  void commit();
  // Replaces no file: if "a.bst" is taken, it uses "a-2.bst", and so on. Returns the path that it used.
  std::filesystem::path commit_under_free_name();

 private:
  void finish_draft(const std::filesystem::path& replaced);
  [[nodiscard]] bool link_as(const std::filesystem::path& path) const;
  [[noreturn]] void fail() const;

  std::filesystem::path path_;
  Readers readers_;
  bool is_stream_;
  std::filesystem::path draft_path_;  // Empty while the draft has no name.
  std::uint64_t size_ = 0;
  File file_;
};

// Whether something other than a file or a folder is at `path`.
bool is_device_or_pipe(const std::filesystem::path& path);

}  // namespace backstall::platform
