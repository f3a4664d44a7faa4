#include "cli/fix_choice.hpp"

#include <algorithm>

#include "cli/build_options.hpp"
#include "cli/errors.hpp"
#include "platform/fine_timer.hpp"

namespace backstall::cli {
namespace {

bool applies_here(const FixInfo& fix) { return fix.fix != Fix::kTimer || platform::has_timer_tick(); }

Fix fix_named(const std::string& name) {
  const auto* found = std::ranges::find(kFixes, name, &FixInfo::name);
  if (found == kFixes.end())
    throw UsageError("there is no fix called '" + name + "'; the fixes are " + fix_names());
  if (found->fix == Fix::kSharing && !kGlSharingOption.is_on)
    throw UsageError(kGlSharingOption.why_missing());
  if (!applies_here(*found))
    throw UsageError("the fix " + name + " is for Windows; sleeps do not end on a timer's tick here");
  return found->fix;
}

}  // namespace

std::string fix_names() {
  std::string names;
  for (const FixInfo& fix : kFixes) {
    if (applies_here(fix)) names += (names.empty() ? "" : ", ") + std::string(fix.name);
  }
  return names;
}

Settings settings_for(const FixChoice& fixes) {
  Settings settings;
  for (const FixInfo& fix : kFixes) {
    if (fixes.defaults && fixes.only.empty() && fix.on_by_default && applies_here(fix))
      settings.set_mode(fix.fix, FixMode::kWhereItHelps);
  }
  for (const std::string& name : fixes.with) settings.set_mode(fix_named(name), FixMode::kWhereItHelps);
  for (const std::string& name : fixes.only) settings.set_mode(fix_named(name), FixMode::kForced);
  return settings;
}

}  // namespace backstall::cli
