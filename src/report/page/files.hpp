// The files of src/page/, which the build embeds in the program.

#pragma once

#include <span>
#include <string_view>

namespace backstall::report {

struct PageFile {
  std::string_view name;
  std::string_view text;
};

std::span<const PageFile> page_files();

}  // namespace backstall::report
