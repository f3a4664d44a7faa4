#include "backends/opencl/launch/environment.hpp"

#include "platform/environment.hpp"

namespace backstall::opencl::launch {
namespace {

constexpr const char* kAllLayersVariable = "BACKSTALL_LAYERS";
constexpr const char* kUserLayersVariable = "BACKSTALL_USER_LAYERS";

}  // namespace

std::string user_layers_in_environment() { return platform::path_list_without_backstall(kLayersVariable); }

void pass_on_user_layers(platform::Injection& injection) {
  injection.environment[kUserLayersVariable] = user_layers_in_environment();
}

void add_layer(platform::Injection& injection) {
  pass_on_user_layers(injection);
  const std::string all =
      platform::join_path_lists(user_layers_in_environment(), platform::injected_library_path().string());
  injection.environment[kAllLayersVariable] = all;
  injection.environment[kLayersVariable] = all;
}

std::string all_layers(const Settings& settings) { return settings.variable(kAllLayersVariable); }
std::string user_layers(const Settings& settings) { return settings.variable(kUserLayersVariable); }

}  // namespace backstall::opencl::launch
