#include "cli/launch/injection.hpp"

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <sstream>

#include "backends/opencl/launch/environment.hpp"
#include "cli/launch/program_file.hpp"
#include "cli/launch/shims.hpp"
#include "platform/modules.hpp"
#include "settings/debug_log.hpp"

namespace backstall::cli {
namespace {

namespace fs = std::filesystem;

std::string variable(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

// An empty entry in a search path would mean the current folder.
std::string path_list(const std::string& first, const std::string& second) {
  return first + (first.empty() || second.empty() ? "" : ":") + second;
}

// What an outer Backstall has put there may be of another installation.
std::string without_own_entries(const char* list) {
  std::istringstream entries(variable(list) + ":");
  std::string others;
  for (std::string entry; std::getline(entries, entry, ':');) {
    if (!is_in_backstalls_folder(entry)) others += ":" + entry;
  }
  return others.empty() ? others : others.substr(1);
}

Fix fix_named(const std::string& name) {
  const auto* found = std::ranges::find(kFixes, name, &FixInfo::name);
  if (found == kFixes.end())
    throw UsageError("there is no fix called '" + name + "'; the fixes are " + fix_names());
  return found->fix;
}

}  // namespace

std::string fix_names() {
  std::string names;
  for (const FixInfo& fix : kFixes) names += (names.empty() ? "" : ", ") + std::string(fix.name);
  return names;
}

Settings settings_for(const FixChoice& fixes) {
  Settings settings;
  for (const FixInfo& fix : kFixes) {
    if (fixes.defaults && fixes.only.empty() && fix.on_by_default)
      settings.set_mode(fix.fix, FixMode::kWhereItHelps);
  }
  for (const std::string& name : fixes.with) settings.set_mode(fix_named(name), FixMode::kWhereItHelps);
  for (const std::string& name : fixes.only) settings.set_mode(fix_named(name), FixMode::kForced);
  return settings;
}

std::string injected_library_path() {
  const fs::path path = fs::path(platform::executable_path()).parent_path().parent_path() /
                        "lib/backstall/libbackstall-inject.so";
  if (!fs::exists(path)) throw std::runtime_error("Backstall's own library is missing: " + path.string());
  if (path.string().find_first_of(":;") != std::string::npos) {
    throw std::runtime_error("the dynamic linker cannot load from a path with a colon or a semicolon: " +
                             path.string());
  }
  return path;
}

std::string signal_witness_path() {
  return fs::path(injected_library_path()).replace_filename("signal-witness");
}

std::string user_layers() { return without_own_entries("OPENCL_LAYERS"); }

platform::Launch injected_launch(const std::vector<std::string>& program, Settings settings,
                                 std::vector<std::string>* notes) {
  const OwnLoader own_loader = own_loader_of(platform::find_program(program.front()));
  const fs::path library = injected_library_path();
  platform::Launch launch{program, settings.to_environment()};
  platform::Injection injection;
  opencl::launch::add_layer(injection);
  launch.environment.merge(injection.environment);
  if (const std::error_code error = log_line({"starting ", program.front(), ", ", settings.summary()}))
    throw std::system_error(error, "cannot write " + log_path() + ", which BACKSTALL_LOG names");
  // The program may change its folder.
  if (!log_path().empty()) launch.environment[kLogVariable] = fs::absolute(log_path());

  const StandIns stand_ins = usable_stand_ins(library.parent_path(), own_loader, settings.concerns_gl());
  for (const std::string& note : stand_ins.notes) {
    log_line({note});
    if (notes != nullptr) notes->push_back(note);
  }
  std::string search_path = without_own_entries("LD_LIBRARY_PATH");
  for (const std::string& folder : stand_ins.folders) search_path = path_list(folder, search_path);
  // An outer Backstall's entries must go, even if nothing is left.
  if (search_path != variable("LD_LIBRARY_PATH")) launch.environment["LD_LIBRARY_PATH"] = search_path;
  // By name, as the list splits at spaces.
  if (stand_ins.needs_preload)
    launch.environment["LD_PRELOAD"] = path_list(variable("LD_PRELOAD"), kPreloadName);
  return launch;
}

}  // namespace backstall::cli
