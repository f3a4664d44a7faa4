#include "cli/launch/local_facts.hpp"

#include <utility>

#include "platform/binaries/symbols.hpp"
#include "platform/environment.hpp"

namespace backstall::cli {

void LocalFacts::add_to(model::Run& run) {
  name_call_sites(run);
  for (const model::Device& device : run.devices) {
    if (device.key.empty()) continue;
    if (const std::optional<DeviceCalibration> figures = cached_calibration(device.key))
      run.manifest.calibration[device.key] = to_text(*figures);
  }
}

void LocalFacts::name_call_sites(model::Run& run) {
  std::vector<std::set<std::uint32_t>> offsets_by_module(run.modules.size());
  for (const std::vector<model::Frame>& stack : run.stacks) {
    for (const model::Frame& frame : stack) offsets_by_module[frame.module].insert(frame.offset);
  }
  decltype(looked_up_) wanted;
  for (std::size_t index = 0; index < run.modules.size(); ++index) {
    const model::Module& module = run.modules[index];
    if (module.is_script()) continue;
    std::set<std::uint32_t>& known = looked_up_[{module.path, module.build_id}];
    for (const std::uint32_t offset : offsets_by_module[index]) {
      if (known.insert(offset).second) wanted[{module.path, module.build_id}].insert(offset);
    }
  }
  const std::string debug_folder = platform::environment_variable("BACKSTALL_DEBUG_DIR");
  for (const auto& [module, offsets] : wanted) {
    const auto& [path, build_id] = module;
    for (const auto& [offset, locations] : platform::locate_calls(path, build_id, offsets, debug_folder)) {
      std::vector<trace::SourcePlace>& places = places_[trace::frame_key(path, offset)];
      places.clear();
      for (const auto& [function, file, line] : locations) places.push_back({function, file, line});
    }
  }
  run.manifest.places = places_;
}

}  // namespace backstall::cli
