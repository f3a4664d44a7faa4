#include "cli/launch/symbols.hpp"

#include <map>
#include <set>
#include <utility>

#include "platform/binaries/symbols.hpp"
#include "platform/environment.hpp"

namespace backstall::cli {

void name_call_sites(model::Run& run) {
  std::map<std::pair<std::string, std::string>, std::set<std::uint32_t>> offsets_by_module;
  for (const std::vector<model::Frame>& stack : run.stacks) {
    for (const model::Frame& frame : stack) {
      const auto& module = run.modules[frame.module];
      offsets_by_module[{module.path, module.build_id}].insert(frame.offset);
    }
  }
  const std::string debug_folder = platform::environment_variable("BACKSTALL_DEBUG_DIR");
  for (const auto& [module, offsets] : offsets_by_module) {
    const auto& [path, build_id] = module;
    for (const auto& [offset, locations] : platform::locate_calls(path, build_id, offsets, debug_folder)) {
      std::vector<trace::SourcePlace>& places = run.manifest.places[trace::frame_key(path, offset)];
      places.clear();
      for (const auto& [function, file, line] : locations) places.push_back({function, file, line});
    }
  }
}

}  // namespace backstall::cli
