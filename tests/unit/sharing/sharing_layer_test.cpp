// Tests the sharing layer over a fake OpenCL driver and a fake GL. All copies go through the host.

#include "backends/opencl/gl_sharing/sharing_layer.hpp"

#include <gtest/gtest.h>

#include <array>
#include <atomic>
#include <thread>

#include "backends/opencl/api/entry_points.hpp"
#include "backends/opencl/api/handle.hpp"
#include "backends/opencl/api/info.hpp"
#include "backends/opencl/gl_sharing/async_gl_task.hpp"
#include "backends/opencl/objects/reference_counting_layer.hpp"
#include "unit/fake_opencl/driver.hpp"
#include "unit/sharing/fake_gl.hpp"

namespace backstall::opencl::gl_sharing {
namespace {

using api::Function;
using Bytes = FakeGl::Bytes;

constexpr std::size_t kSize = 16;
Bytes filled(int value) {
  Bytes bytes(kSize, static_cast<std::byte>(value));
  return bytes;
}

class SharingTest : public testing::Test {
 protected:
  explicit SharingTest(const fake_opencl::Options& options = {CL_DEVICE_TYPE_CPU, "cl_khr_fp64"})
      : driver(options) {
    driver.complete_after_polls(1);
    stack.push<ReferenceCountingLayer>(driver.table(), objects, ReferenceCountingLayer::Options{});
  }

  void TearDown() override {
    queue.reset();
    context.reset();
    EXPECT_EQ(driver.misuses(), std::vector<std::string>());
    EXPECT_EQ(driver.live_objects(), 0U);
    EXPECT_EQ(objects.lock().size(), 0U);
    EXPECT_EQ(gl.worker_contexts, 0);
  }

  // The driver has every extension function.
  api::Table driver_table() {
    api::Table table = driver.table();
    table.clGetExtensionFunctionAddress = +[](const char*) -> void* { return &drivers_function; };
    return table;
  }

  Dependencies dependencies() {
    return {objects, [this](cl_kernel) { return kernel_arguments; }, [](std::span<const cl_event>) {},
            [](cl_context) { return true; }};
  }

  std::vector<cl_context_properties> gl_properties() {
    return {CL_GL_CONTEXT_KHR, reinterpret_cast<cl_context_properties>(gl.context()), CL_EGL_DISPLAY_KHR, 1,
            0};
  }

  cl_int open_context(const std::vector<cl_context_properties>& properties) {
    cl_int status = CL_SUCCESS;
    context = api::Context(cl, cl.clCreateContext(properties.data(), 1, &device, nullptr, nullptr, &status));
    if (context) queue = api::Queue(cl, cl.clCreateCommandQueue(context.get(), device, 0, nullptr));
    return status;
  }

  api::Memory share(GLuint buffer, cl_mem_flags flags = CL_MEM_READ_WRITE) {
    return api::Memory(cl, cl.clCreateFromGLBuffer(context.get(), flags, buffer, &error));
  }
  cl_int acquire(cl_mem memory, cl_event* event = nullptr) {
    return cl.clEnqueueAcquireGLObjects(queue.get(), 1, &memory, 0, nullptr, event);
  }
  cl_int release(cl_mem memory, cl_event* event = nullptr) {
    return cl.clEnqueueReleaseGLObjects(queue.get(), 1, &memory, 0, nullptr, event);
  }
  cl_int fill(cl_mem memory, char value, cl_event after = nullptr) {
    return cl.clEnqueueFillBuffer(queue.get(), memory, &value, 1, 0, kSize, after != nullptr ? 1 : 0,
                                  after != nullptr ? &after : nullptr, nullptr);
  }
  std::string extensions() { return api::info_text(cl.clGetDeviceInfo, CL_DEVICE_EXTENSIONS, device); }
  cl_command_type type_of(const api::Event& event) {
    return api::info<cl_command_type>(cl.clGetEventInfo, CL_EVENT_COMMAND_TYPE, event.get());
  }
  // A copy in either direction maps the shadow once.
  std::size_t copies() { return driver.count(Function::clEnqueueMapBuffer); }

  // Acquires the object, launches a kernel, releases the object, and returns how many copies that took.
  std::size_t copies_around_launch(const api::Memory& memory) {
    const api::Kernel kernel(cl, cl.clCreateKernel(nullptr, "k", nullptr));
    driver.clear_calls();
    acquire(memory.get());
    EXPECT_EQ(cl.clEnqueueNDRangeKernel(queue.get(), kernel.get(), 1, nullptr, &kSize, nullptr, 0, nullptr,
                                        nullptr),
              CL_SUCCESS);
    release(memory.get());
    return copies();
  }

  static inline char drivers_function = 0;
  FakeGl gl;
  fake_opencl::Driver driver;
  cl_device_id device = driver.device();
  std::optional<std::span<const cl_mem>> kernel_arguments;
  runtime::ObjectTable objects;
  api::LayerStack stack{driver_table()};
  SharingLayer& layer = stack.push<SharingLayer>(dependencies(), FakeGl::open);
  const api::Table& cl = stack.top();
  api::Context context;
  api::Queue queue;
  cl_int error = CL_SUCCESS;
};

TEST_F(SharingTest, PassesCallsThroughUntilAContextNeedsIt) {
  ASSERT_EQ(open_context({0}), CL_SUCCESS);
  const api::Memory buffer(cl, cl.clCreateBuffer(context.get(), 0, kSize, nullptr, nullptr));
  EXPECT_EQ(fill(buffer.get(), 1), CL_SUCCESS);
  EXPECT_EQ(driver.calls().size(), 4U);
  EXPECT_FALSE(layer.is_active());
}

TEST_F(SharingTest, AddsBothExtensions) {
  EXPECT_EQ(extensions(), "cl_khr_fp64 cl_khr_gl_sharing cl_khr_gl_event");
  std::array<char, 20> too_small{};
  EXPECT_EQ(cl.clGetDeviceInfo(device, CL_DEVICE_EXTENSIONS, too_small.size(), too_small.data(), nullptr),
            CL_INVALID_VALUE);
}

TEST_F(SharingTest, HandsOutOnlyItsOwnFunctions) {
  api::set_entry_point_table(cl);
  EXPECT_EQ(cl.clGetExtensionFunctionAddress("clGetGLContextInfoKHR"),
            api::entry_point(Function::clGetGLContextInfoKHR));
  EXPECT_EQ(cl.clGetExtensionFunctionAddress("clCreateFromEGLImageKHR"), &drivers_function);
  EXPECT_EQ(cl.clGetExtensionFunctionAddress("clEnqueueWaitSemaphoresKHR"), &drivers_function);
  EXPECT_FALSE(layer.has_untracked_uses());
}

TEST_F(SharingTest, RefusesInvalidContextProperties) {
  const cl_context_properties gl_context = gl_properties()[1];
  EXPECT_EQ(open_context({CL_GL_CONTEXT_KHR, gl_context, 0}), CL_INVALID_GL_SHAREGROUP_REFERENCE_KHR);
  EXPECT_EQ(open_context({CL_GL_CONTEXT_KHR, gl_context, CL_WGL_HDC_KHR, 1, 0}), CL_INVALID_OPERATION);
  EXPECT_EQ(open_context(
                {CL_GL_CONTEXT_KHR, gl_context, CL_EGL_DISPLAY_KHR, 1, CL_CONTEXT_INTEROP_USER_SYNC, 1, 0}),
            CL_INVALID_PROPERTY);
}

TEST_F(SharingTest, RefusesAGlWithoutFences) {
  gl.version = "3.1";
  EXPECT_EQ(open_context(gl_properties()), CL_INVALID_GL_SHAREGROUP_REFERENCE_KHR);
}

TEST_F(SharingTest, RefusesToShareInAContextWithoutGl) {
  open_context({0});
  EXPECT_FALSE(share(gl.create_buffer(filled(1))));
  EXPECT_EQ(error, CL_INVALID_CONTEXT);
}

class SharingOnGpuTest : public SharingTest {
 protected:
  SharingOnGpuTest() : SharingTest({CL_DEVICE_TYPE_GPU, "cl_khr_gl_sharing"}) {}
};

TEST_F(SharingOnGpuTest, LeavesTheDriversOwnSharingAlone) {
  ASSERT_EQ(open_context(gl_properties()), CL_SUCCESS);
  EXPECT_FALSE(layer.is_active());
  EXPECT_EQ(extensions(), "cl_khr_gl_sharing");
}

TEST_F(SharingOnGpuTest, StepsInWhenTheDriverRefuses) {
  driver.fail(Function::clCreateContext, CL_INVALID_OPERATION);
  ASSERT_EQ(open_context(gl_properties()), CL_SUCCESS);
  EXPECT_EQ(gl.worker_contexts, 1);
  EXPECT_EQ(extensions(), "cl_khr_gl_sharing cl_khr_gl_event");
}

class SharedBufferTest : public SharingTest {
 protected:
  void SetUp() override {
    ASSERT_EQ(open_context(gl_properties()), CL_SUCCESS);
    memory = share(buffer);
    ASSERT_EQ(error, CL_SUCCESS);
  }
  void TearDown() override {
    memory.reset();
    SharingTest::TearDown();
  }

  GLuint buffer = gl.create_buffer(filled(1));
  api::Memory memory;
};

TEST_F(SharedBufferTest, AnswersQueriesAsIfTheDriverShared) {
  EXPECT_EQ(api::info_list<cl_context_properties>(cl.clGetContextInfo, CL_CONTEXT_PROPERTIES, context.get()),
            gl_properties());
  cl_gl_object_type type = 0;
  GLuint name = 0;
  EXPECT_EQ(cl.clGetGLObjectInfo(memory.get(), &type, &name), CL_SUCCESS);
  EXPECT_EQ(type, cl_gl_object_type{CL_GL_OBJECT_BUFFER});
  EXPECT_EQ(name, buffer);

  api::Event acquired(cl);
  api::Event released(cl);
  acquire(memory.get(), acquired.receive());
  release(memory.get(), released.receive());
  EXPECT_EQ(type_of(acquired), cl_command_type{CL_COMMAND_ACQUIRE_GL_OBJECTS});
  EXPECT_EQ(type_of(released), cl_command_type{CL_COMMAND_RELEASE_GL_OBJECTS});
}

TEST_F(SharedBufferTest, RefusesInvalidObjects) {
  EXPECT_FALSE(share(buffer + 100));
  EXPECT_EQ(error, CL_INVALID_GL_OBJECT);
  EXPECT_FALSE(share(buffer, CL_MEM_USE_HOST_PTR));
  EXPECT_EQ(error, CL_INVALID_VALUE);
  EXPECT_EQ(acquire(nullptr), CL_INVALID_MEM_OBJECT);
}

TEST_F(SharedBufferTest, CopiesNothingThatNoCommandUses) {
  EXPECT_EQ(acquire(memory.get()), CL_SUCCESS);
  EXPECT_EQ(release(memory.get()), CL_SUCCESS);
  EXPECT_EQ(copies(), 0U);
}

TEST_F(SharedBufferTest, CopiesOnlyFromGlForReads) {
  Bytes seen(kSize);
  acquire(memory.get());
  for (int i = 0; i < 2; ++i)
    cl.clEnqueueReadBuffer(queue.get(), memory.get(), CL_FALSE, 0, kSize, seen.data(), 0, nullptr, nullptr);
  release(memory.get());
  cl.clFinish(queue.get());
  EXPECT_EQ(seen, filled(1));
  EXPECT_EQ(copies(), 1U);
}

TEST_F(SharedBufferTest, AWriteIsInGlWhenTheReleaseReturns) {
  acquire(memory.get());
  fill(memory.get(), 2);
  release(memory.get());
  EXPECT_EQ(gl.buffers.at(buffer), filled(2));
  EXPECT_EQ(copies(), 2U);
}

TEST_F(SharedBufferTest, AWriteToASubBufferCounts) {
  const cl_buffer_region whole{0, kSize};
  const api::Memory view(
      cl, cl.clCreateSubBuffer(memory.get(), 0, CL_BUFFER_CREATE_TYPE_REGION, &whole, nullptr));
  EXPECT_EQ(acquire(view.get()), CL_INVALID_GL_OBJECT);
  acquire(memory.get());
  fill(view.get(), 2);
  release(memory.get());
  EXPECT_EQ(gl.buffers.at(buffer), filled(2));
}

TEST_F(SharedBufferTest, AKernelsArgumentsDecideWhatIsCopied) {
  const api::Memory read_only = share(buffer, CL_MEM_READ_ONLY);
  const api::Memory unused = share(buffer);
  const std::array arguments{memory.get(), read_only.get()};
  kernel_arguments = arguments;
  EXPECT_EQ(copies_around_launch(memory), 2U);
  EXPECT_EQ(copies_around_launch(read_only), 1U);
  EXPECT_EQ(copies_around_launch(unused), 0U);
  kernel_arguments.reset();
  EXPECT_EQ(copies_around_launch(unused), 2U);
}

TEST_F(SharedBufferTest, CopiesBothWaysOnceUsesMayBeUntracked) {
  cl.clGetExtensionFunctionAddress("clCommandNDRangeKernelKHR");
  acquire(memory.get());
  release(memory.get());
  EXPECT_EQ(copies(), 2U);
}

TEST_F(SharedBufferTest, SettingAUserEventWaitsInPlaceOfTheRelease) {
  const api::Event user_event(cl, cl.clCreateUserEvent(context.get(), nullptr));
  api::Event released(cl);
  acquire(memory.get());
  fill(memory.get(), 2, user_event.get());
  release(memory.get(), released.receive());
  EXPECT_FALSE(api::has_ended(cl, released.get()));
  cl.clSetUserEventStatus(user_event.get(), CL_COMPLETE);
  EXPECT_EQ(gl.buffers.at(buffer), filled(2));
}

TEST_F(SharedBufferTest, OnlyAnAcquireMayWaitForAGlFence) {
  const api::Event fence(cl, cl.clCreateEventFromGLsyncKHR(context.get(), gl.fence(), nullptr));
  cl_event event = fence.get();
  EXPECT_EQ(type_of(fence), cl_command_type{CL_COMMAND_GL_FENCE_SYNC_OBJECT_KHR});
  EXPECT_EQ(cl.clSetUserEventStatus(event, CL_COMPLETE), CL_INVALID_EVENT);
  EXPECT_EQ(fill(memory.get(), 2, event), CL_INVALID_EVENT);
  EXPECT_EQ(cl.clEnqueueAcquireGLObjects(queue.get(), 0, nullptr, 1, &event, nullptr), CL_SUCCESS);
}

TEST_F(SharedBufferTest, KnowsAnObjectUntilItsLastRelease) {
  cl_mem handle = memory.get();
  cl.clRetainMemObject(handle);
  cl.clReleaseMemObject(handle);
  EXPECT_EQ(cl.clGetGLObjectInfo(handle, nullptr, nullptr), CL_SUCCESS);
  memory.reset();
  const api::Memory plain(cl, cl.clCreateBuffer(context.get(), 0, kSize, nullptr, nullptr));
  ASSERT_EQ(plain.get(), handle);
  EXPECT_EQ(cl.clGetGLObjectInfo(handle, nullptr, nullptr), CL_INVALID_GL_OBJECT);
}

TEST_F(SharedBufferTest, AnObjectOutlivesTheReleaseOfItsContext) {
  context.reset();
  acquire(memory.get());
  fill(memory.get(), 2);
  EXPECT_EQ(release(memory.get()), CL_SUCCESS);
  EXPECT_EQ(gl.buffers.at(buffer), filled(2));
}

// One of the fix's events loses its last holder while a user event is being set.
class FailedUserEventTest : public SharedBufferTest {
 protected:
  void SetUp() override {
    SharedBufferTest::SetUp();
    own_event_ = layer.events().create_user_event(context.get());
    driver.before(Function::clSetUserEventStatus, [this, handle = own_event_.get()] {
      own_event_.reset();
      release_was_deferred = driver.references(handle) > 0;
    });
  }

  void set_programs_event(cl_int status) {
    const api::Event event(cl, cl.clCreateUserEvent(context.get(), nullptr));
    EXPECT_EQ(cl.clSetUserEventStatus(event.get(), status), CL_SUCCESS);
  }

  std::atomic<bool> release_was_deferred{false};

 private:
  EventRef own_event_;
};

TEST_F(FailedUserEventTest, CompletionDefersNothing) {
  set_programs_event(CL_COMPLETE);
  EXPECT_FALSE(release_was_deferred);
}

TEST_F(FailedUserEventTest, TheProgramsFailureDefersReleases) {
  set_programs_event(-1);
  EXPECT_TRUE(release_was_deferred);
}

TEST_F(FailedUserEventTest, AFailedGlTaskDefersReleases) {
  const EventRef event = AsyncGlTask(*layer.shared_context(context.get()), false).submit([]() -> bool {
    throw ClError{CL_OUT_OF_RESOURCES};
  });
  while (!api::has_ended(cl, event.get())) std::this_thread::yield();
  EXPECT_EQ(api::execution_status(cl, event.get()), CL_OUT_OF_RESOURCES);
  EXPECT_TRUE(release_was_deferred);
}

}  // namespace
}  // namespace backstall::opencl::gl_sharing
