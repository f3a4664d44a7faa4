#include "cli/doctor/machine.hpp"

#include <cstdlib>
#include <optional>
#include <stdexcept>

#include "cli/launch/injection.hpp"
#include "platform/library.hpp"

namespace backstall::cli {
namespace {

// Loaders cut these lists in place, and the processes that we start need them whole.
class KeptVariable {
 public:
  explicit KeptVariable(const char* name) : name_(name) {
    if (const char* value = std::getenv(name)) value_ = value;
  }
  KeptVariable(const KeptVariable&) = delete;
  KeptVariable& operator=(const KeptVariable&) = delete;
  ~KeptVariable() {
    unsetenv(name_);
    if (value_) setenv(name_, value_->c_str(), 1);
  }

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

Machine::Machine() {
  const KeptVariable drivers("OCL_ICD_FILENAMES");
  const KeptVariable given_layers("OPENCL_LAYERS");
  // With no settings our layer does nothing. Whether it gets loaded tells whether the loader takes layers.
  const std::string layers = user_layers();
  const std::string own_layer = injected_library_path();
  setenv("OPENCL_LAYERS", (layers + (layers.empty() ? "" : ":") + own_layer).c_str(), 1);
  const platform::Library loader = platform::Library::load("libOpenCL.so.1");
  if (!loader) {
    throw std::runtime_error(
        "there is no OpenCL loader; install ocl-icd-libopencl1, and your GPU vendor's driver or "
        "pocl-opencl-icd");
  }
  cl = opencl::api::table_of(loader);
  loader_path = platform::library_containing(loader.symbol("clGetPlatformIDs"));
  for (cl_platform_id platform : list_of<cl_platform_id>(cl.clGetPlatformIDs)) {
    const auto query = [&](auto... rest) { return cl.clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, rest...); };
    for (cl_device_id handle : list_of<cl_device_id>(query))
      devices.push_back({handle, opencl::device::identify(cl, handle, layers)});
  }
  loader_takes_layers = static_cast<bool>(platform::Library::already_loaded(own_layer));
  if (devices.empty()) {
    throw std::runtime_error(
        "no OpenCL driver was found; install nvidia-opencl-icd (NVIDIA), intel-opencl-icd (Intel), "
        "mesa-opencl-icd (AMD) "
        "or pocl-opencl-icd (any CPU)");
  }
}

}  // namespace backstall::cli
