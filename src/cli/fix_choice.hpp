// Turns the fixes that the user has named into settings.

#pragma once

#include <string>
#include <vector>

#include "settings/settings.hpp"

namespace backstall::cli {

struct FixChoice {
  bool defaults = false;          // The fixes that are on by default.
  std::vector<std::string> only;  // These replace the defaults, and act even where they may not help.
  std::vector<std::string> with;  // These are added, and act where they help.
};

// "waits, transfers, ...".
std::string fix_names();

// Throws UsageError for a fix that does not exist, or that this build lacks.
Settings settings_for(const FixChoice& fixes);

}  // namespace backstall::cli
