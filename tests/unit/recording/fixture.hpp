// The layer stack of a recorded program without fixes, over the fake driver.

#pragma once

#include <gtest/gtest.h>

#include <string>
#include <vector>

#include "backends/opencl/api/info.hpp"
#include "backends/opencl/recording/recording_layer.hpp"
#include "backends/opencl/tracking/driver_call_tracker.hpp"
#include "unit/fake_opencl/driver.hpp"

namespace backstall::opencl::recording {

// The collector is not registered with the recorder's thread, so it polls only when a test makes it.
class RecordedStack : public testing::Test {
 protected:
  ~RecordedStack() override {
    is_recording = true;
    EXPECT_EQ(driver.misuses(), std::vector<std::string>());
  }

  cl_mem new_buffer() const { return cl.clCreateBuffer(context, CL_MEM_READ_WRITE, 64, nullptr, nullptr); }
  cl_int set_argument(cl_uint index, cl_mem value) const {
    return cl.clSetKernelArg(kernel, index, sizeof(cl_mem), static_cast<const void*>(&value));
  }
  void launch(cl_event* event = nullptr) const {
    const std::size_t size = 1;
    EXPECT_EQ(cl.clEnqueueNDRangeKernel(queue, kernel, 1, nullptr, &size, nullptr, 0, nullptr, event),
              CL_SUCCESS);
  }

  static inline bool is_recording = true;  // What ForcedProfilingLayer is told.

  fake_opencl::Driver driver;
  runtime::ObjectTable objects;
  api::LayerStack stack{driver.table()};
  DriverCallTracker& tracker = stack.push<DriverCallTracker>();
  KernelArgumentsLayer& kernel_arguments = stack.push<KernelArgumentsLayer>(objects);
  ReferenceCountingLayer& reference_counting =
      stack.push<ReferenceCountingLayer>(kernel_arguments.next(), objects, ReferenceCountingLayer::Options{});
  TimingCollector collector{stack.top(), reference_counting, objects};
  ForcedProfilingLayer& forced_profiling =
      stack.push<ForcedProfilingLayer>(objects, collector, [] { return is_recording; });
  RecordingLayer& recording =
      stack.push<RecordingLayer>(forced_profiling, objects, reference_counting, kernel_arguments, collector);
  const api::Table& cl = stack.top();

  cl_context context = cl.clCreateContext(nullptr, 0, nullptr, nullptr, nullptr, nullptr);
  cl_command_queue queue = cl.clCreateCommandQueue(context, driver.device(), 0, nullptr);
  cl_kernel kernel = cl.clCreateKernel(nullptr, "k", nullptr);
};

}  // namespace backstall::opencl::recording
