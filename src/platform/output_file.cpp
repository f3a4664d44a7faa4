// What is the same on all systems. The rest is in each system's folder.

#include "platform/output_file.hpp"

namespace backstall::platform {

std::filesystem::path OutputFile::commit_under_free_name() {
  if (is_stream_) return path_;
  finish_draft("");
  const std::filesystem::path wanted = path_;
  std::filesystem::path path = wanted;
  for (int number = 2; !link_as(path); ++number)
    path.replace_filename(wanted.stem().string() + "-" + std::to_string(number) +
                          wanted.extension().string());
  return path;
}

}  // namespace backstall::platform
