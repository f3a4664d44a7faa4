#pragma once

#include <cerrno>
#include <filesystem>
#include <system_error>

#include "platform/output_file.hpp"

namespace backstall::cli {

// A private folder that goes with this object, unless it is kept.
class ScratchFolder {
 public:
  // `purpose` is what an error says could not be written.
  ScratchFolder(const std::string& prefix, const std::string& purpose)
      : path_(platform::create_unique_folder(prefix)) {
    if (path_.empty()) throw std::system_error(errno, std::generic_category(), "cannot write " + purpose);
  }
  ScratchFolder() : ScratchFolder(temporary_prefix(), "to the temporary folder") {}
  ScratchFolder(const ScratchFolder&) = delete;
  ScratchFolder& operator=(const ScratchFolder&) = delete;
  ~ScratchFolder() {
    std::error_code ignored;
    if (!kept_) std::filesystem::remove_all(path_, ignored);
  }

  static std::string temporary_prefix() {
    return std::filesystem::absolute(std::filesystem::temp_directory_path()) / "backstall-";
  }

  [[nodiscard]] const std::filesystem::path& path() const { return path_; }
  void keep(bool kept) { kept_ = kept; }

 private:
  std::filesystem::path path_;
  bool kept_ = false;
};

}  // namespace backstall::cli
