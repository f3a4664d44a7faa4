// Chooses an OpenCL device for backstall-diffuse, and creates objects on it.

#pragma once

#include <string>

#include "backends/opencl/api/handle.hpp"

namespace backstall::diffuse {

void check(cl_int status, const char* action);

// A context and a queue on the first device whose name contains `selector`, trying GPUs first. The selectors
// "gpu" and "cpu" choose by type.
class Device {
 public:
  explicit Device(const std::string& selector);

  [[nodiscard]] const opencl::api::Table& cl() const { return cl_; }
  [[nodiscard]] cl_device_id id() const { return id_; }
  [[nodiscard]] cl_command_queue queue() const { return queue_.get(); }
  [[nodiscard]] std::string name() const;

  [[nodiscard]] opencl::api::Program build(const std::string& source) const;
  [[nodiscard]] opencl::api::Kernel kernel(const opencl::api::Program& program, const char* name) const;
  [[nodiscard]] opencl::api::Memory buffer(std::size_t bytes) const;

 private:
  opencl::api::Table cl_;
  cl_device_id id_;
  opencl::api::Context context_;
  opencl::api::Queue queue_;
};

}  // namespace backstall::diffuse
