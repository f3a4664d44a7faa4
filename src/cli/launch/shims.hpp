#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "cli/launch/program_file.hpp"

namespace backstall::cli {

struct StandIns {
  std::vector<std::string> folders;  // For the search path.
  // Only where the search path is not enough, as sanitizers and 32-bit children object to it.
  bool needs_preload = false;
  std::vector<std::string> notes;  // Sentences on the libraries that cannot be stood in for.
};

// Those under `own_folder` that export all that the real library does. Where there is no real library, the
// program must not find one because of us.
StandIns usable_stand_ins(const std::filesystem::path& own_folder, const OwnLoader& own_loader, bool with_gl);

}  // namespace backstall::cli
