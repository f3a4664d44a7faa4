#include "backends/opencl/calibration/installation.hpp"

#include <optional>
#include <stdexcept>

#include "backends/opencl/calibration/machine.hpp"
#include "backends/opencl/launch/environment.hpp"
#include "platform/environment.hpp"
#include "platform/injection.hpp"
#include "platform/library.hpp"

namespace backstall::opencl::calibration {
namespace {

// Restores an environment variable. Loaders split their lists in place, but the processes that are started
// later need them whole.
class SavedVariable {
 public:
  explicit SavedVariable(const char* name) : name_(name), value_(platform::find_environment_variable(name)) {}
  SavedVariable(const SavedVariable&) = delete;
  SavedVariable& operator=(const SavedVariable&) = delete;
  ~SavedVariable() { platform::set_environment_variable(name_, value_); }

 private:
  const char* name_;
  std::optional<std::string> value_;
};

template <class Handle, class Query>
std::vector<Handle> list_of(Query&& query) {
  cl_uint count = 0;
  if (query(0, nullptr, &count) != CL_SUCCESS) return {};
  std::vector<Handle> handles(count);
  if (count > 0 && query(count, handles.data(), nullptr) != CL_SUCCESS) handles.clear();
  return handles;
}

}  // namespace

Installation::Installation() {
  const SavedVariable drivers("OCL_ICD_FILENAMES");
  const SavedVariable given_layers(launch::kLayersVariable);
  // With no settings, Backstall's layer does nothing. Whether it gets loaded tells whether the loader takes
  // layers.
  const std::string layers = launch::user_layers_in_environment();
  const SystemLoader system = system_loader();
  const std::string own_layer = system.is_given_layer ? platform::injected_library_path().string() : "";
  if (system.is_given_layer)
    platform::set_environment_variable(launch::kLayersVariable, platform::join_path_lists(layers, own_layer));
  const platform::Library loader = platform::Library::load(system.name);
  if (!loader)
    throw std::runtime_error(std::string("there is no OpenCL loader; ") + system.how_to_get_loader);
  loader_exports_version_2 = loader.symbol("clCreateCommandQueueWithProperties") != nullptr;
  cl = api::table_of(loader);
  loader_path = platform::library_containing(loader.symbol("clGetPlatformIDs"));
  for (cl_platform_id platform : list_of<cl_platform_id>(cl.clGetPlatformIDs)) {
    const auto query = [&](auto... rest) { return cl.clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, rest...); };
    for (cl_device_id handle : list_of<cl_device_id>(query))
      devices.push_back({handle, device::identify(cl, handle, layers)});
  }
  if (system.is_given_layer)
    loader_takes_layers = static_cast<bool>(platform::Library::already_loaded(own_layer));
  if (devices.empty())
    throw std::runtime_error(std::string("no OpenCL driver was found; ") + system.how_to_get_driver);
}

}  // namespace backstall::opencl::calibration
