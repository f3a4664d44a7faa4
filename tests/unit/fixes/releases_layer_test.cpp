// Tests which releases the fix `releases` holds, and when it makes them.

#include "backends/opencl/fixes/releases/releases_layer.hpp"

#include "runtime/threads.hpp"
#include "unit/fixes/fixture.hpp"

namespace backstall::opencl::fixes {
namespace {

class ReleasesLayerTest : public FixTest {
 protected:
  void start_releases(ReleaseWaits waits = ReleaseWaits::kOwnUses) {
    calibrate_releases(waits);
    start<ReleasesLayer>();
  }
  bool holds(api::Memory buffer) { return driver.references(release(std::move(buffer))) == 1; }
};

TEST_F(ReleasesLayerTest, HoldsReleasesUntilAWaitAfterTheirWork) {
  start_releases();
  api::Memory second = buffer_in_use();
  cl_mem first = release(buffer_in_use());
  EXPECT_TRUE(holds(std::move(second)));
  EXPECT_EQ(status.acted, 2U);
  EXPECT_EQ(status.peak_device_bytes, 2 * kSize);
  const api::Queue idle = new_queue();
  cl.clFinish(idle.get());
  EXPECT_EQ(driver.references(first), 1U);
  cl.clFinish(queue.get());
  EXPECT_EQ(driver.count(Function::clReleaseMemObject), 2U);
}

TEST_F(ReleasesLayerTest, KeepsThePeakOfMemoryByReleasingBeforeTheNextAllocation) {
  start_releases();
  ASSERT_TRUE(holds(buffer_in_use()));
  driver.complete_after_polls(2);
  EXPECT_TRUE(new_buffer());
  EXPECT_EQ(driver.pending_commands(), 0U);
  EXPECT_EQ(driver.peak_buffer_bytes(), kSize);
}

TEST_F(ReleasesLayerTest, ReleasesBeforeAUserEventCanBlockTheWork) {
  start_releases();
  ASSERT_TRUE(holds(buffer_in_use()));
  driver.complete_after_polls(2);
  const api::Event unset = new_user_event();
  EXPECT_EQ(driver.count(Function::clReleaseMemObject), 1U);
  driver.complete_after_polls(0);
  EXPECT_FALSE(holds(buffer_in_use()));
}

TEST_F(ReleasesLayerTest, DoesNotHoldAReleaseThatWouldNotBlock) {
  start_releases(ReleaseWaits::kNothing);
  EXPECT_FALSE(holds(buffer_in_use()));
  EXPECT_EQ(skip_reason(), "no release was seen to block");
}

TEST_F(ReleasesLayerTest, HoldsOnAnyDriverIfItIsForced) {
  forced = true;
  start_releases(ReleaseWaits::kNothing);
  EXPECT_TRUE(holds(buffer_in_use()));
}

TEST_F(ReleasesLayerTest, DoesNotHoldAnObjectWhoseWorkHasEnded) {
  start_releases();
  api::Memory buffer = buffer_in_use();
  driver.complete_all();
  EXPECT_FALSE(holds(std::move(buffer)));
}

TEST_F(ReleasesLayerTest, HoldsAnIdleObjectIfItsReleaseWouldWaitForTheWholeContext) {
  start_releases(ReleaseWaits::kWholeContext);
  api::Memory idle = buffer_in_use();
  cl.clFinish(queue.get());
  api::Memory busy = buffer_in_use();
  EXPECT_TRUE(holds(std::move(idle)));
}

TEST_F(ReleasesLayerTest, DoesNotHoldWhereTheProgramCouldTell) {
  start_releases();
  api::Memory buffer = buffer_in_use();
  add_destructor_callback(buffer);
  EXPECT_FALSE(holds(std::move(buffer)));
  const runtime::CallbackScope callback;
  EXPECT_FALSE(holds(buffer_in_use()));
}

}  // namespace
}  // namespace backstall::opencl::fixes
