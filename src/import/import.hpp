// Loads other tools' profiles and logs as runs. A file's content decides its format, and not its name.
// Failures throw std::runtime_error with the cause.

#pragma once

#include <memory>
#include <optional>

#include "model/run.hpp"
#include "platform/temporary_file.hpp"
#include "trace/recording.hpp"

namespace backstall::imports {

// `counter_map` is the content of the .xml or .aocx that belongs to a profile.mon.
model::Run import_bytes(std::string_view bytes, std::string_view counter_map = {});

// The files of one command line, among which may be recordings. Any of them may be gzipped.
class ImportFiles {
 public:
  explicit ImportFiles(const std::vector<std::string>& paths);

  // A counter map belongs to a profile.mon, and is not a run of its own.
  [[nodiscard]] bool is_counter_map(std::size_t file) const { return files_[file].is_map; }
  [[nodiscard]] bool is_foreign(std::size_t file) const { return static_cast<bool>(files_[file].content); }
  // A profile.mon takes the first counter map after it, or else the last before it.
  [[nodiscard]] model::Run load(std::size_t file) const;
  // For a file that is neither foreign nor a counter map.
  [[nodiscard]] std::unique_ptr<trace::Recording> open_recording(std::size_t file) const;

 private:
  struct File {
    std::string path;
    std::optional<platform::TemporaryFile> unpacked;
    platform::Mapping content;
    bool is_map = false;
  };
  std::vector<File> files_;
};

}  // namespace backstall::imports
