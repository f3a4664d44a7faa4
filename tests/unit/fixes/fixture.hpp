// A program with one context and one queue, over the state layer, at most one fix, and the fake driver.

#pragma once

#include <gtest/gtest.h>

#include <optional>
#include <string>
#include <type_traits>
#include <vector>

#include "backends/opencl/api/handle.hpp"
#include "backends/opencl/api/info.hpp"
#include "backends/opencl/objects/reference_counting_layer.hpp"
#include "backends/opencl/state/fix_options.hpp"
#include "backends/opencl/state/state_layer.hpp"
#include "unit/fake_opencl/driver.hpp"

namespace backstall::opencl::fixes {

using api::Function;

class FixTest : public testing::Test {
 protected:
  static constexpr std::size_t kSize = 64;

  // Set `calibration` and `forced` first.
  template <class FixLayer = void>
  void start() {
    stack.push<StateLayer>(
        tracker, StateLayer::Options{.calibration_of = [this](const std::string&) { return calibration; }});
    if constexpr (!std::is_void_v<FixLayer>)
      stack.push<FixLayer>(tracker, FixOptions{forced, [this]() -> runtime::FixStatus& { return status; }});
    stack.push<ReferenceCountingLayer>(driver.table(), objects, ReferenceCountingLayer::Options{});
    cl_device_id device = driver.device();
    context = api::Context(cl, cl.clCreateContext(nullptr, 1, &device, nullptr, nullptr, nullptr));
    queue = new_queue(CL_QUEUE_PROFILING_ENABLE);
  }

  // Whatever a test did, nothing may outlive the context.
  void TearDown() override {
    driver.complete_all();
    queue.reset();
    context.reset();
    EXPECT_EQ(driver.misuses(), std::vector<std::string>());
    EXPECT_EQ(driver.live_objects(), 0U);
    EXPECT_EQ(objects.lock().size(), 0U);
    EXPECT_FALSE(runtime::disabled());
  }

  api::Queue new_queue(cl_command_queue_properties flags = 0) {
    return api::Queue(cl, cl.clCreateCommandQueue(context.get(), driver.device(), flags, nullptr));
  }
  api::Memory new_buffer(std::size_t size = kSize, cl_mem_flags flags = CL_MEM_READ_WRITE,
                         void* host = nullptr) {
    return api::Memory(cl, cl.clCreateBuffer(context.get(), flags, size, host, nullptr));
  }
  api::Event new_user_event() { return api::Event(cl, cl.clCreateUserEvent(context.get(), nullptr)); }

  // Enqueues a command that sets the buffer's first kSize bytes to 1. It stays pending.
  cl_int use(const api::Memory& buffer, cl_command_queue on = nullptr, cl_event* event = nullptr) {
    const char one = 1;
    return cl.clEnqueueFillBuffer(on != nullptr ? on : queue.get(), buffer.get(), &one, 1, 0, kSize, 0,
                                  nullptr, event);
  }
  api::Memory buffer_in_use(std::size_t size = kSize) {
    api::Memory buffer = new_buffer(size);
    use(buffer);
    return buffer;
  }
  // These two block, and move all of `host_bytes`.
  cl_int read(const api::Memory& buffer, cl_command_queue on = nullptr, cl_event* event = nullptr) {
    return cl.clEnqueueReadBuffer(on != nullptr ? on : queue.get(), buffer.get(), CL_TRUE, 0,
                                  host_bytes.size(), host_bytes.data(), 0, nullptr, event);
  }
  cl_int write(const api::Memory& buffer) {
    return cl.clEnqueueWriteBuffer(queue.get(), buffer.get(), CL_TRUE, 0, host_bytes.size(),
                                   host_bytes.data(), 0, nullptr, nullptr);
  }
  // Returns the handle, which the program may no longer use.
  static cl_mem release(api::Memory buffer) {
    cl_mem handle = buffer.get();
    buffer.reset();
    return handle;
  }
  void add_destructor_callback(const api::Memory& buffer) {
    const auto callback = [](cl_mem, void*) {};
    cl.clSetMemObjectDestructorCallback(buffer.get(), callback, nullptr);
  }
  cl_uint context_references() {
    return api::info<cl_uint>(cl.clGetContextInfo, CL_CONTEXT_REFERENCE_COUNT, context.get());
  }

  void calibrate_releases(ReleaseWaits waits) {
    calibration = DeviceCalibration{.waits_spin = 1, .release_waits = static_cast<std::int64_t>(waits)};
  }
  [[nodiscard]] std::size_t markers() const { return driver.count(Function::clEnqueueMarkerWithWaitList); }
  [[nodiscard]] std::string skip_reason() const { return status.skip_reason.load(); }

  // It adds the functions that the fake driver lacks. They succeed and do nothing.
  [[nodiscard]] api::Table driver_table() const {
    api::Table table = driver.table();
    table.clGetExtensionFunctionAddress = +[](const char*) -> void* {
      static char function = 0;
      return &function;
    };
    table.clEnqueueAcquireGLObjects = +[](cl_command_queue, cl_uint, const cl_mem*, cl_uint, const cl_event*,
                                          cl_event*) { return CL_SUCCESS; };
    return table;
  }

  std::optional<DeviceCalibration> calibration;
  bool forced = false;
  bool unseen_calls = false;
  std::optional<std::span<const cl_mem>> kernel_arguments;
  std::vector<std::byte> host_bytes = std::vector<std::byte>(kSize);

  fake_opencl::Driver driver;
  runtime::FixStatus status;
  runtime::ObjectTable objects;
  StateTracker tracker{{objects, [this](cl_kernel) { return kernel_arguments; },
                        [this] { return unseen_calls; }, [this] { return unseen_calls; }}};
  api::LayerStack stack{driver_table()};
  const api::Table& cl = stack.top();
  api::Context context;
  api::Queue queue;
};

}  // namespace backstall::opencl::fixes
