// Turning return addresses into functions, files and lines, from the debug information on this machine.

#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <vector>

namespace backstall::platform {

// What is unknown is empty, or 0.
struct SourceLocation {
  std::string function;
  std::string file;
  int line = 0;
};

// Finds the calls that return to `offsets` in the module at `path`. An offset has several locations,
// innermost first, where functions were inlined, and is left out if nothing is known of it. All are left out
// if the file no longer has `build_id`. `debug_folder`, unless it is empty, is searched for separate debug
// files as well as the usual places. No server is ever asked.
std::map<std::uint32_t, std::vector<SourceLocation>> locate_calls(const std::string& path,
                                                                  const std::string& build_id,
                                                                  const std::set<std::uint32_t>& offsets,
                                                                  const std::string& debug_folder);

}  // namespace backstall::platform
