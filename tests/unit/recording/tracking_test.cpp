// Tests DriverCallTracker and KernelArgumentsLayer.

#include <array>
#include <optional>
#include <vector>

#include "runtime/threads.hpp"
#include "unit/recording/fixture.hpp"

namespace backstall::opencl::recording {
namespace {

using DriverCalls = RecordedStack;

TEST_F(DriverCalls, ACallFromInsideTheDriverIsNotThePrograms) {
  std::optional<bool> is_own_inside;
  driver.before(api::Function::clFinish, [&] { is_own_inside = runtime::is_programs_own_call(); });
  cl.clFinish(queue);
  EXPECT_EQ(is_own_inside, false);
  EXPECT_TRUE(runtime::is_programs_own_call());
  EXPECT_FALSE(runtime::inside_callback());
}

TEST_F(DriverCalls, ACallFromAnEventCallbackIsThePrograms) {
  struct Seen {
    cl_event event = nullptr;
    cl_int status = CL_QUEUED;
    bool in_own_callback = false;
  } seen;
  cl_event event = nullptr;
  launch(&event);
  const auto callback = [](cl_event ended, cl_int status, void* data) {
    *static_cast<Seen*>(data) = {ended, status,
                                 runtime::inside_callback() && runtime::is_programs_own_call()};
  };
  ASSERT_EQ(cl.clSetEventCallback(event, CL_COMPLETE, callback, &seen), CL_SUCCESS);
  cl.clFinish(queue);
  EXPECT_EQ(seen.event, event);
  EXPECT_EQ(seen.status, CL_COMPLETE);
  EXPECT_TRUE(seen.in_own_callback);
}

TEST_F(DriverCalls, ACallFromADestructorCallbackIsThePrograms) {
  bool is_own = false;
  cl_mem buffer = new_buffer();
  cl.clSetMemObjectDestructorCallback(
      buffer, [](cl_mem, void* data) { *static_cast<bool*>(data) = runtime::is_programs_own_call(); },
      &is_own);
  cl.clReleaseMemObject(buffer);
  EXPECT_TRUE(is_own);
}

class KernelArguments : public RecordedStack {
 protected:
  using Values = std::vector<cl_mem>;

  // The fake driver's kernels have four arguments, so an empty result means an unknown kernel.
  static Values values_in(const KernelArgumentsLayer& layer, cl_kernel of) {
    const auto found = layer.arguments_of(of);
    return found ? Values(found->begin(), found->end()) : Values();
  }
  Values values() const { return values_in(kernel_arguments, kernel); }

  cl_mem buffer = new_buffer();
};

TEST_F(KernelArguments, KeepsTheLatestHandleOfEachArgument) {
  set_argument(0, buffer);
  set_argument(2, buffer);
  EXPECT_EQ(values(), (Values{buffer, nullptr, buffer, nullptr}));
  cl.clSetKernelArg(kernel, 0, sizeof(cl_mem), nullptr);
  EXPECT_EQ(values(), (Values{nullptr, nullptr, buffer, nullptr}));
}

TEST_F(KernelArguments, IgnoresOtherSizesAndFailedCalls) {
  const std::array<cl_mem, 2> pair{buffer, buffer};
  cl.clSetKernelArg(kernel, 0, sizeof pair, &pair);
  driver.fail(api::Function::clSetKernelArg, CL_INVALID_MEM_OBJECT);
  EXPECT_EQ(set_argument(1, buffer), CL_INVALID_MEM_OBJECT);
  EXPECT_EQ(values(), Values(4));
}

TEST_F(KernelArguments, LastUntilTheLastRelease) {
  set_argument(0, buffer);
  cl.clRetainKernel(kernel);
  cl.clReleaseKernel(kernel);
  EXPECT_EQ(values().at(0), buffer);
  cl.clReleaseKernel(kernel);
  EXPECT_EQ(values(), Values());
  EXPECT_EQ(objects.lock().entry(kernel), nullptr);
}

TEST_F(KernelArguments, StartEmptyIfTheHandlesEarlierKernelWasReleasedUnseen) {
  set_argument(0, buffer);
  driver.table().clReleaseKernel(kernel);
  ASSERT_EQ(cl.clCreateKernel(nullptr, "other", nullptr), kernel);
  EXPECT_EQ(values(), Values(4));
}

TEST_F(KernelArguments, ACloneInheritsThemOnlyFromAKnownKernel) {
  api::Table top = driver.table();
  top.clCloneKernel = {[](void* fake, cl_kernel, cl_int* error) {
                         return static_cast<fake_opencl::Driver*>(fake)->table().clCreateKernel(nullptr, "k",
                                                                                                error);
                       },
                       &driver};
  runtime::ObjectTable own_objects;
  const KernelArgumentsLayer layer(top, own_objects);
  cl_kernel original = top.clCreateKernel(nullptr, "k", nullptr);
  top.clSetKernelArg(original, 1, sizeof(cl_mem), static_cast<const void*>(&buffer));
  cl_kernel clone = top.clCloneKernel(original, nullptr);
  top.clSetKernelArg(original, 1, sizeof(cl_mem), nullptr);
  EXPECT_EQ(values_in(layer, clone), (Values{nullptr, buffer, nullptr, nullptr}));
  EXPECT_EQ(values_in(layer, top.clCloneKernel(kernel, nullptr)), Values());
}

}  // namespace
}  // namespace backstall::opencl::recording
