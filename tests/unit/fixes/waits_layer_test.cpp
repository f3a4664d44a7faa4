// Tests when the fix `waits` polls before the driver's own wait, and when it leaves a wait to the driver.

#include "backends/opencl/fixes/waits/waits_layer.hpp"

#include "unit/fixes/fixture.hpp"

namespace backstall::opencl::fixes {
namespace {

class WaitsLayerTest : public FixTest {
 protected:
  WaitsLayerTest() { calibrate_releases(ReleaseWaits::kNothing); }

  void start_waits() {
    start<WaitsLayer>();
    driver.complete_after_polls(3);
  }

  // Whether the driver had nothing left to wait for when `action` made it call `function`.
  bool work_ended_before(Function function, const std::function<void()>& action) {
    std::optional<std::size_t> pending;
    driver.before(function, [&] { pending = driver.pending_commands(); });
    action();
    driver.before(function, {});
    EXPECT_TRUE(pending) << "the call did not reach the driver";
    return pending == 0;
  }
  bool sleeps_in_finish() {
    return work_ended_before(Function::clFinish, [this] { EXPECT_EQ(cl.clFinish(queue.get()), CL_SUCCESS); });
  }
  bool sleeps_in_release(api::Memory buffer) {
    return work_ended_before(Function::clReleaseMemObject, [&] { buffer.reset(); });
  }
};

TEST_F(WaitsLayerTest, SleepsBeforeAFinishAWaitAndABlockingRead) {
  start_waits();
  const api::Memory buffer = buffer_in_use();
  EXPECT_TRUE(sleeps_in_finish());

  api::Event event(cl);
  use(buffer, nullptr, event.receive());
  cl_event handle = event.get();
  EXPECT_TRUE(work_ended_before(Function::clWaitForEvents, [&] { cl.clWaitForEvents(1, &handle); }));

  use(buffer);
  EXPECT_TRUE(work_ended_before(Function::clEnqueueReadBuffer, [&] { read(buffer); }));
  EXPECT_EQ(host_bytes.back(), std::byte{1});
}

TEST_F(WaitsLayerTest, LeavesWaitsToTheDriverUntilOneWasSeenToSpin) {
  calibration->waits_spin = 0;
  start_waits();
  const api::Memory buffer = buffer_in_use();
  EXPECT_FALSE(sleeps_in_finish());
  EXPECT_EQ(skip_reason(), "the waits were too few or too short to judge");
}

TEST_F(WaitsLayerTest, SleepsOnAnyDriverIfItIsForced) {
  calibration->waits_spin = 0;
  forced = true;
  start_waits();
  const api::Memory buffer = buffer_in_use();
  EXPECT_TRUE(sleeps_in_finish());
}

TEST_F(WaitsLayerTest, DoesNotSleepInAFinishWhileAUserEventIsUnset) {
  start_waits();
  const api::Memory buffer = buffer_in_use();
  const api::Event unset = new_user_event();
  EXPECT_FALSE(sleeps_in_finish());
}

TEST_F(WaitsLayerTest, LeavesAFinishBehindOnlyGlInteropToTheDriver) {
  start_waits();
  cl.clEnqueueAcquireGLObjects(queue.get(), 0, nullptr, 0, nullptr, nullptr);
  cl.clFinish(queue.get());
  EXPECT_EQ(markers(), 0U);
}

TEST_F(WaitsLayerTest, FallsBackOnTheDriversWaitIfItGetsNoMarker) {
  start_waits();
  const api::Memory buffer = buffer_in_use();
  driver.fail(Function::clEnqueueMarkerWithWaitList, CL_OUT_OF_HOST_MEMORY);
  EXPECT_FALSE(sleeps_in_finish());
}

TEST_F(WaitsLayerTest, FlushesTheOtherBusyQueuesBeforeItSleeps) {
  start_waits();
  const api::Queue other = new_queue();
  const api::Memory buffer = buffer_in_use();
  use(buffer, other.get());
  cl.clFinish(queue.get());
  EXPECT_EQ(driver.count(Function::clFlush, other.get()), 1U);
}

TEST_F(WaitsLayerTest, ReportsAFailedCommandAsTheDriverDoes) {
  start_waits();
  const api::Memory buffer = new_buffer();
  api::Event event(cl);
  use(buffer, nullptr, event.receive());
  cl_event handle = event.get();
  driver.complete(handle, CL_OUT_OF_RESOURCES);
  EXPECT_EQ(cl.clWaitForEvents(1, &handle), CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST);
}

TEST_F(WaitsLayerTest, LetsAnInvalidReadFailAtOnce) {
  start_waits();
  const api::Memory buffer = buffer_in_use();
  host_bytes.resize(2 * kSize);
  EXPECT_EQ(read(buffer), CL_INVALID_VALUE);
  EXPECT_EQ(driver.pending_commands(), 1U);
}

TEST_F(WaitsLayerTest, DoesNotSleepBeforeAWriteThatMightNotHaveWaited) {
  start<WaitsLayer>();
  const api::Memory buffer = buffer_in_use();
  EXPECT_FALSE(work_ended_before(Function::clEnqueueWriteBuffer, [&] { write(buffer); }));
}

TEST_F(WaitsLayerTest, DoesNotSleepBeforeAReleaseThatWouldNotBlock) {
  start_waits();
  EXPECT_FALSE(sleeps_in_release(buffer_in_use()));
}

TEST_F(WaitsLayerTest, SleepsBeforeALastReleaseThatWouldBlock) {
  calibrate_releases(ReleaseWaits::kOwnUses);
  start_waits();
  api::Memory buffer = buffer_in_use();
  cl.clRetainMemObject(buffer.get());
  EXPECT_FALSE(sleeps_in_release(api::Memory(cl, buffer.get())));
  EXPECT_TRUE(sleeps_in_release(std::move(buffer)));
}

}  // namespace
}  // namespace backstall::opencl::fixes
