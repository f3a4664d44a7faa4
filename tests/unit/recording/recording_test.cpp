// Tests what the program sees of ForcedProfilingLayer, and what RecordingLayer keeps of the program's
// objects.

#include <array>
#include <thread>

#include "backends/opencl/recording/profiling_switch.hpp"
#include "runtime/recorder/thread_log.hpp"
#include "unit/recording/fixture.hpp"

namespace backstall::opencl::recording {
namespace {

using api::Function;

class ForcedProfiling : public RecordedStack {
 protected:
  static cl_command_queue_properties flags_in(const api::Table& table, cl_command_queue of) {
    return api::info<cl_command_queue_properties>(table.clGetCommandQueueInfo, CL_QUEUE_PROPERTIES, of);
  }
  cl_int query_times_of_a_launch() const {
    cl_event event = nullptr;
    launch(&event);
    cl.clFinish(queue);
    cl_ulong time = 0;
    return cl.clGetEventProfilingInfo(event, CL_PROFILING_COMMAND_END, sizeof time, &time, nullptr);
  }
};

TEST_F(ForcedProfiling, IsHiddenFromTheProgram) {
  EXPECT_EQ(flags_in(driver.table(), queue), CL_QUEUE_PROFILING_ENABLE);
  EXPECT_EQ(flags_in(cl, queue), 0U);
  EXPECT_EQ(query_times_of_a_launch(), CL_PROFILING_INFO_NOT_AVAILABLE);
}

TEST_F(ForcedProfiling, KeepsTheOtherPropertiesOfAList) {
  constexpr cl_queue_properties kOutOfOrder = CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE;
  const std::array<cl_queue_properties, 3> list{CL_QUEUE_PROPERTIES, kOutOfOrder, 0};
  queue = cl.clCreateCommandQueueWithProperties(context, driver.device(), list.data(), nullptr);
  EXPECT_EQ(flags_in(driver.table(), queue), kOutOfOrder | CL_QUEUE_PROFILING_ENABLE);
  EXPECT_EQ(flags_in(cl, queue), kOutOfOrder);
  queue = cl.clCreateCommandQueueWithProperties(context, driver.device(), nullptr, nullptr);
  EXPECT_EQ(flags_in(driver.table(), queue), CL_QUEUE_PROFILING_ENABLE);
}

TEST_F(ForcedProfiling, ShowsTheProgramsOwnProfilingOnAReusedHandle) {
  cl.clReleaseCommandQueue(queue);
  ASSERT_EQ(cl.clCreateCommandQueue(context, driver.device(), CL_QUEUE_PROFILING_ENABLE, nullptr), queue);
  EXPECT_EQ(flags_in(cl, queue), CL_QUEUE_PROFILING_ENABLE);
  EXPECT_EQ(query_times_of_a_launch(), CL_SUCCESS);
}

TEST_F(ForcedProfiling, IsLeftOutIfTheDriverRefusesIt) {
  driver.fail(Function::clCreateCommandQueue, CL_INVALID_QUEUE_PROPERTIES);
  cl_int error = CL_INVALID_VALUE;
  queue = cl.clCreateCommandQueue(context, driver.device(), 0, &error);
  EXPECT_EQ(error, CL_SUCCESS);
  EXPECT_EQ(flags_in(driver.table(), queue), 0U);
}

TEST_F(ForcedProfiling, IsLeftOutOnceTheRecordingHasStopped) {
  is_recording = false;
  EXPECT_EQ(flags_in(driver.table(), cl.clCreateCommandQueue(context, driver.device(), 0, nullptr)), 0U);
}

TEST_F(ForcedProfiling, HidesTheCollectorsReference) {
  cl_event event = nullptr;
  launch(&event);
  EXPECT_EQ(api::info<cl_uint>(cl.clGetEventInfo, CL_EVENT_REFERENCE_COUNT, event), 1U);
  EXPECT_EQ(driver.references(event), 2U);
  driver.complete_all();
  EXPECT_EQ(api::info<cl_uint>(cl.clGetEventInfo, CL_EVENT_REFERENCE_COUNT, event), 1U);
  EXPECT_EQ(driver.references(event), 1U);
}

TEST_F(ForcedProfiling, ReleasesEndedEventsFirst) {
  launch();
  driver.complete_all();
  cl.clReleaseMemObject(new_buffer());
  EXPECT_EQ(driver.count(Function::clReleaseEvent), 0U);
  cl_mem buffer = new_buffer();
  cl.clSetMemObjectDestructorCallback(
      buffer, [](cl_mem, void*) {}, nullptr);
  std::size_t released_before = 0;
  driver.before(Function::clReleaseMemObject,
                [&] { released_before = driver.count(Function::clReleaseEvent); });
  cl.clReleaseMemObject(buffer);
  EXPECT_EQ(released_before, 1U);
}

TEST_F(ForcedProfiling, PollsOnlyForAReleaseThatMayRunADestructorCallback) {
  cl_mem parent = new_buffer();
  cl.clSetMemObjectDestructorCallback(
      parent, [](cl_mem, void*) {}, nullptr);
  const cl_buffer_region region{0, 32};
  cl_mem view = cl.clCreateSubBuffer(parent, 0, CL_BUFFER_CREATE_TYPE_REGION, &region, nullptr);
  cl.clReleaseMemObject(parent);
  launch();
  driver.complete_all();
  cl.clReleaseMemObject(new_buffer());
  EXPECT_EQ(driver.count(Function::clReleaseEvent), 0U);
  cl.clReleaseMemObject(view);
  EXPECT_EQ(driver.count(Function::clReleaseEvent), 1U);
}

class Recording : public RecordedStack {
 protected:
  trace::Id id_of(const void* handle) const { return objects.lock().id_of(handle); }
};

TEST_F(Recording, AnObjectKeepsItsIdUntilTheProgramsLastRelease) {
  cl_mem buffer = new_buffer();
  const trace::Id id = id_of(buffer);
  EXPECT_NE(id, 0U);
  cl.clRetainMemObject(buffer);
  cl.clReleaseMemObject(buffer);
  EXPECT_EQ(id_of(buffer), id);
  cl.clReleaseMemObject(buffer);
  EXPECT_EQ(objects.lock().entry(buffer), nullptr);
  ASSERT_EQ(new_buffer(), buffer);
  EXPECT_GT(id_of(buffer), id);
}

TEST_F(Recording, AReleaseThatIsNotTheLastReachesTheDriverAndPollsNothing) {
  launch();
  driver.complete_all();
  cl.clRetainCommandQueue(queue);
  cl.clRetainContext(context);
  const std::uint64_t full_records = runtime::ThreadLog::current()->call_records;
  cl.clReleaseCommandQueue(queue);
  cl.clReleaseContext(context);
  EXPECT_EQ(runtime::ThreadLog::current()->call_records, full_records);
  EXPECT_EQ(driver.count(Function::clGetEventInfo), 0U);
  EXPECT_EQ(driver.references(queue), 1U);
  EXPECT_EQ(driver.references(context), 1U);
  cl.clReleaseCommandQueue(queue);
  EXPECT_EQ(runtime::ThreadLog::current()->call_records, full_records + 1);
  EXPECT_EQ(driver.count(Function::clReleaseEvent), 1U);
}

TEST_F(Recording, ALaunchUsesTheObjectThatHasItsArgumentsHandleNow) {
  const auto uses = [&] {
    launch();
    return objects.lock().find<RecordedKernel>(kernel)->memory_ids;
  };
  cl_mem buffer = new_buffer();
  set_argument(0, buffer);
  EXPECT_EQ(uses(), std::vector{id_of(buffer)});
  cl.clFinish(queue);
  cl.clReleaseMemObject(buffer);
  ASSERT_EQ(new_buffer(), buffer);
  EXPECT_EQ(uses(), std::vector{id_of(buffer)});
}

TEST(ProfilingSwitch, FollowsTheTimedCommandsOnceAQueueIsBusy) {
  ProfilingSwitch profiling;
  for (int i = 1; i < 1000; ++i) ASSERT_EQ(profiling.before_command(i % 64 == 39, false, 1), std::nullopt);
  ASSERT_EQ(profiling.before_command(true, false, 1), std::nullopt);
  for (int i = 0; i < 63; ++i) ASSERT_EQ(profiling.before_command(false, false, 1), std::nullopt);
  EXPECT_EQ(profiling.before_command(false, false, 1), false);
  EXPECT_EQ(profiling.before_command(false, false, 1), std::nullopt);
  EXPECT_EQ(profiling.before_command(true, false, 1), true);
  EXPECT_EQ(profiling.before_command(false, false, 1), false);
}

TEST(ProfilingSwitch, StaysOnForLaunchesAlone) {
  ProfilingSwitch profiling;
  for (int i = 0; i < 1000; ++i) ASSERT_EQ(profiling.before_command(false, true, 1), std::nullopt);
}

TEST(ProfilingSwitch, StaysOnOnceASecondThreadHasUsedTheQueue) {
  ProfilingSwitch profiling;
  for (int i = 0; i < 64; ++i) profiling.before_command(false, false, 1);
  EXPECT_EQ(profiling.before_command(false, false, 2), true);
  for (int i = 0; i < 1000; ++i) ASSERT_EQ(profiling.before_command(false, false, 2), std::nullopt);
}

TEST_F(Recording, AnEventOutlivesItsIdUntilItsTimesAreRead) {
  cl_event event = nullptr;
  launch(&event);
  EXPECT_NE(id_of(event), 0U);
  cl.clReleaseEvent(event);
  EXPECT_EQ(id_of(event), 0U);
  EXPECT_TRUE(collector.collect());
  EXPECT_EQ(driver.references(event), 1U);
  driver.complete_all();
  EXPECT_FALSE(collector.collect());
  EXPECT_EQ(driver.references(event), 0U);
}

TEST_F(Recording, AKernelsHistoryLearnsItsDeviceTime) {
  launch();
  driver.complete_all();
  collector.finish();
  EXPECT_EQ(objects.lock().find<RecordedKernel>(kernel)->named->history.recent_duration, 100);
}

// As when a signal handler calls exit while its thread holds the lock.
TEST_F(Recording, TheLastCollectionDoesNotWaitForTheObjectTable) {
  struct StateOfAFix {};
  cl_event event = nullptr;
  launch(&event);
  driver.complete_all();
  const auto locked = objects.lock();
  locked.attach(event, runtime::ObjectKind::kEvent, StateOfAFix{});
  std::thread([&] { collector.finish(); }).join();
  EXPECT_EQ(driver.references(event), 2U);
}

TEST_F(Recording, AFailedEnqueueLeavesNothingToCollect) {
  driver.fail(Function::clEnqueueTask, CL_OUT_OF_RESOURCES);
  EXPECT_EQ(cl.clEnqueueTask(queue, kernel, 0, nullptr, nullptr), CL_OUT_OF_RESOURCES);
  EXPECT_FALSE(collector.collect());
  EXPECT_EQ(driver.count(Function::clReleaseEvent), 0U);
}

TEST_F(Recording, HoldsNothingAfterTheProgramHasReleasedEverything) {
  launch();
  cl.clFinish(queue);
  cl.clReleaseKernel(kernel);
  cl.clReleaseCommandQueue(queue);
  cl.clReleaseContext(context);
  EXPECT_EQ(driver.live_objects(), 0U);
  EXPECT_EQ(objects.lock().size(), 0U);
}

}  // namespace
}  // namespace backstall::opencl::recording
