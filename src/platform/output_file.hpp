#pragma once

#include <string>
#include <string_view>

#include "platform/file.hpp"

namespace backstall::platform {

// A file that appears whole or not at all. Failures throw std::system_error and name the file.
// A device or a pipe is written to directly.
class OutputFile {
 public:
  // The usual ones are those of the file that it replaces, or else those that the umask allows.
  enum class Readers { kUsual, kOwner };

  explicit OutputFile(std::string path, Readers readers = Readers::kUsual);
  OutputFile(const OutputFile&) = delete;
  OutputFile& operator=(const OutputFile&) = delete;
  ~OutputFile();

  void write(std::string_view bytes);
  void commit();
  // Replaces nothing: if "a.bst" is taken it becomes "a-2.bst", and so on. Gives its path.
  std::string commit_under_free_name();

 private:
  void settle(const std::string& replaced);
  [[nodiscard]] bool link_as(const std::string& path) const;
  [[noreturn]] void fail() const;

  std::string path_;
  Readers readers_;
  bool is_stream_;
  std::string draft_path_;  // Empty while the draft has no name.
  std::uint64_t size_ = 0;
  FileDescriptor file_;
};

// Whether something other than a file or a folder is at `path`.
bool is_device_or_pipe(const std::string& path);

// Creates a private folder named `prefix` plus a random ending. Empty on failure, with errno set.
std::string create_unique_folder(const std::string& prefix);

}  // namespace backstall::platform
