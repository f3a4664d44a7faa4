// Tests which objects the fix `pool` keeps and reuses, and when it gives them back to the driver.

#include "backends/opencl/fixes/pool/pool_layer.hpp"

#include <algorithm>

#include "unit/fixes/fixture.hpp"

namespace backstall::opencl::fixes {
namespace {

class PoolLayerTest : public FixTest {
 protected:
  void SetUp() override {
    start<PoolLayer>();
    driver.complete_after_polls(1);
  }

  // Puts a buffer that holds ones into the pool.
  cl_mem pooled_buffer() {
    cl_mem handle = release(buffer_in_use());
    EXPECT_EQ(driver.references(handle), 1U);
    return handle;
  }
  // The fake driver reuses handles too, so a handle does not tell.
  [[nodiscard]] std::size_t allocations() const { return driver.count(Function::clCreateBuffer); }
};

TEST_F(PoolLayerTest, ReusesAnObjectOnceItsUsesHaveEndedAndFillsItWithZeros) {
  cl_mem handle = pooled_buffer();
  cl_int error = CL_INVALID_VALUE;
  const api::Memory reused(cl, cl.clCreateBuffer(context.get(), CL_MEM_READ_WRITE, kSize, nullptr, &error));
  EXPECT_EQ(reused.get(), handle);
  EXPECT_EQ(error, CL_SUCCESS);
  EXPECT_EQ(allocations(), 1U);
  EXPECT_EQ(driver.pending_commands(), 0U);
  EXPECT_TRUE(std::ranges::equal(driver.contents(handle), std::vector<std::byte>(kSize)));
}

TEST_F(PoolLayerTest, CountsAReusedObjectsReferencesFromOne) {
  pooled_buffer();
  api::Memory reused = buffer_in_use();
  cl.clRetainMemObject(reused.get());
  cl.clReleaseMemObject(reused.get());
  EXPECT_NE(new_buffer().get(), reused.get());
  EXPECT_EQ(driver.references(release(std::move(reused))), 1U);
}

TEST_F(PoolLayerTest, ReusesOnlyForTheSameSizeAndFlagsAndStaysUnderTheProgramsPeak) {
  pooled_buffer();
  new_buffer(kSize, CL_MEM_READ_ONLY);
  pooled_buffer();
  new_buffer(kSize - 1);
  EXPECT_EQ(allocations(), 4U);
  EXPECT_EQ(driver.peak_buffer_bytes(), kSize);
}

TEST_F(PoolLayerTest, KeepsNoObjectThatWasUnusedHasACallbackOrBeganAsHostData) {
  EXPECT_EQ(driver.references(release(new_buffer())), 0U);
  api::Memory watched = buffer_in_use();
  add_destructor_callback(watched);
  EXPECT_EQ(driver.references(release(std::move(watched))), 0U);
  api::Memory copied = new_buffer(kSize, CL_MEM_COPY_HOST_PTR, host_bytes.data());
  use(copied);
  EXPECT_EQ(driver.references(release(std::move(copied))), 0U);
}

TEST_F(PoolLayerTest, KeepsNoObjectThatAnOutOfOrderQueueMayBeUsing) {
  const api::Queue out_of_order = new_queue(CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE);
  api::Memory buffer = new_buffer();
  use(buffer, out_of_order.get());
  EXPECT_EQ(driver.references(release(std::move(buffer))), 0U);
}

TEST_F(PoolLayerTest, DoesNotReuseAnObjectThatIsStillInUse) {
  driver.complete_after_polls(0);
  pooled_buffer();
  new_buffer();
  EXPECT_EQ(allocations(), 2U);
  EXPECT_EQ(skip_reason(), "queued work was still using the object");
}

TEST_F(PoolLayerTest, WaitsForTheDriverToDropItsOwnReference) {
  cl_mem handle = pooled_buffer();
  driver.table().clRetainMemObject(handle);
  int queries = 0;
  driver.before(Function::clGetMemObjectInfo, [&] {
    if (++queries == 2) driver.table().clReleaseMemObject(handle);
  });
  new_buffer();
  driver.before(Function::clGetMemObjectInfo, {});
  EXPECT_EQ(allocations(), 1U);
}

TEST_F(PoolLayerTest, StopsForGoodIfAZeroFillFails) {
  pooled_buffer();
  driver.fail(Function::clEnqueueFillBuffer, CL_OUT_OF_HOST_MEMORY);
  EXPECT_EQ(driver.references(release(buffer_in_use())), 0U);
  EXPECT_EQ(allocations(), 2U);
  EXPECT_EQ(skip_reason(), "a zero fill failed, or did not end in time");
}

TEST_F(PoolLayerTest, GivesItsMemoryToACommandThatLacksSome) {
  const api::Memory other = new_buffer();
  cl_mem handle = pooled_buffer();
  driver.fail(Function::clEnqueueFillBuffer, CL_MEM_OBJECT_ALLOCATION_FAILURE);
  EXPECT_EQ(use(other), CL_SUCCESS);
  EXPECT_EQ(driver.references(handle), 0U);
}

TEST_F(PoolLayerTest, HoldsNothingWhenTheProgramAsksForItsContextsReferences) {
  pooled_buffer();
  pooled_buffer();
  context_references();
  EXPECT_EQ(driver.live_objects(), 2U);
}

}  // namespace
}  // namespace backstall::opencl::fixes
