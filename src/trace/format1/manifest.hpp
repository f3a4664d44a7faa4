// Upgrades the manifest of format 1, which was always written on Linux.

#pragma once

#include <nlohmann/json_fwd.hpp>

namespace backstall::trace::format1 {

// Throws nlohmann::json::exception if the manifest is damaged.
void upgrade_manifest(nlohmann::json& root);

}  // namespace backstall::trace::format1
