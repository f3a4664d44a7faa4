// Tests what the state layer tells the fixes about queues and memory objects, and its fences and pins.

#include <thread>

#include "backends/opencl/state/fence.hpp"
#include "runtime/threads.hpp"
#include "unit/fixes/fixture.hpp"

namespace backstall::opencl::fixes {
namespace {

class StateLayerTest : public FixTest {
 protected:
  void SetUp() override {
    start();
    tracker.add_reclaim_callback([this](cl_context, ReclaimReason reason) {
      reclaims.push_back(reason);
      return has_memory_to_release;
    });
  }

  MemoryState state_of(const api::Memory& buffer) { return *tracker.lock().memory(buffer.get()); }
  bool is_in_use(const api::Memory& buffer) { return state_of(buffer).pending_work().uses_pending; }
  Fence fence() {
    const auto state = tracker.lock().context(context.get());
    return Fence::behind_all_work(tracker, *state);
  }

  std::vector<ReclaimReason> reclaims;
  bool has_memory_to_release = false;
};

TEST_F(StateLayerTest, KnowsThatAUseHasEndedAfterAFinishOrABlockingRead) {
  const api::Memory buffer = buffer_in_use();
  EXPECT_TRUE(is_in_use(buffer));
  cl.clFinish(queue.get());
  EXPECT_FALSE(is_in_use(buffer));
  use(buffer);
  read(buffer);
  EXPECT_FALSE(is_in_use(buffer));
}

TEST_F(StateLayerTest, TakesNoBlockingWriteFailedFinishOrOutOfOrderReadAsProof) {
  const api::Memory buffer = buffer_in_use();
  write(buffer);
  driver.fail(Function::clFinish, CL_OUT_OF_HOST_MEMORY);
  cl.clFinish(queue.get());
  EXPECT_TRUE(is_in_use(buffer));

  const api::Queue out_of_order = new_queue(CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE);
  const api::Memory other = new_buffer();
  use(other, out_of_order.get());
  read(other, out_of_order.get());
  EXPECT_TRUE(is_in_use(other));
}

TEST_F(StateLayerTest, DoesNotCountACommandThatTheDriverRefused) {
  const api::Memory too_small = new_buffer(kSize / 2);
  EXPECT_EQ(use(too_small), CL_INVALID_VALUE);
  EXPECT_FALSE(is_in_use(too_small));
}

TEST_F(StateLayerTest, TellsAnObjectsOwnWorkFromOtherWork) {
  const api::Memory first = buffer_in_use();
  EXPECT_TRUE(state_of(first).pending_work().uses_are_newest);
  EXPECT_FALSE(state_of(first).pending_work().other_work_pending);
  const api::Memory second = buffer_in_use();
  EXPECT_FALSE(state_of(first).pending_work().uses_are_newest);
  EXPECT_TRUE(state_of(first).pending_work().other_work_pending);
}

TEST_F(StateLayerTest, CountsAKernelsArgumentsAsUsesAndAdmitsWhenItDoesNotKnowThem) {
  const api::Memory buffer = new_buffer();
  const api::Kernel kernel(cl, cl.clCreateKernel(nullptr, "k", nullptr));
  const auto launch = [&] {
    cl.clEnqueueNDRangeKernel(queue.get(), kernel.get(), 1, nullptr, &kSize, nullptr, 0, nullptr, nullptr);
  };
  cl_mem argument = buffer.get();
  kernel_arguments.emplace(&argument, 1);
  launch();
  EXPECT_TRUE(is_in_use(buffer));
  EXPECT_FALSE(tracker.has_untracked_uses());
  kernel_arguments.reset();
  launch();
  EXPECT_TRUE(tracker.has_untracked_uses());
}

TEST_F(StateLayerTest, ExpectsUntrackedUsesOnceTheProgramHasAnExtensionThatEnqueues) {
  cl.clGetExtensionFunctionAddress("clCreateProgramWithILKHR");
  EXPECT_FALSE(tracker.has_untracked_uses());
  cl.clGetExtensionFunctionAddress("clEnqueueCommandBufferKHR");
  EXPECT_TRUE(tracker.has_untracked_uses());
  EXPECT_EQ(reclaims, std::vector{ReclaimReason::kUnpredictableWork});
}

TEST_F(StateLayerTest, KnowsWhichObjectsMustBeReleasedOnTime) {
  const api::Memory buffer = new_buffer();
  void* mapped = cl.clEnqueueMapBuffer(queue.get(), buffer.get(), CL_TRUE, CL_MAP_READ, 0, kSize, 0, nullptr,
                                       nullptr, nullptr);
  EXPECT_FALSE(state_of(buffer).may_outlive_its_release());
  cl.clEnqueueUnmapMemObject(queue.get(), buffer.get(), mapped, 0, nullptr, nullptr);
  EXPECT_TRUE(state_of(buffer).may_outlive_its_release());

  const cl_buffer_region region{0, kSize / 2};
  const api::Memory view(
      cl, cl.clCreateSubBuffer(buffer.get(), 0, CL_BUFFER_CREATE_TYPE_REGION, &region, nullptr));
  EXPECT_FALSE(state_of(buffer).may_outlive_its_release());
  EXPECT_FALSE(state_of(view).may_outlive_its_release());
  EXPECT_EQ(tracker.lock().process.live_bytes, kSize);
  EXPECT_FALSE(state_of(new_buffer(kSize, CL_MEM_USE_HOST_PTR, host_bytes.data())).may_outlive_its_release());
}

TEST_F(StateLayerTest, GivesAReusedHandleNoneOfItsOldState) {
  api::Memory buffer = buffer_in_use();
  add_destructor_callback(buffer);
  cl_mem handle = release(std::move(buffer));
  EXPECT_EQ(tracker.lock().process.live_bytes, 0U);
  const api::Memory next = new_buffer();
  ASSERT_EQ(next.get(), handle);
  EXPECT_FALSE(is_in_use(next));
  EXPECT_TRUE(state_of(next).may_outlive_its_release());
}

TEST_F(StateLayerTest, StopsTheFixesWhileAWaitMightNeverEnd) {
  const api::Event event = new_user_event();
  EXPECT_STREQ(tracker.reason_to_pass_through(), "commands may be waiting for a user event");
  cl.clSetUserEventStatus(event.get(), CL_COMPLETE);
  EXPECT_STREQ(tracker.reason_to_pass_through(), nullptr);
  unseen_calls = true;
  EXPECT_STRNE(tracker.reason_to_pass_through(), nullptr);
  const runtime::CallbackScope callback;
  EXPECT_STREQ(tracker.reason_to_pass_through(), "the call came from a callback");
}

TEST_F(StateLayerTest, RetriesOnceAfterALackOfMemoryIfAFixHasReleasedSome) {
  driver.fail(Function::clCreateBuffer, CL_MEM_OBJECT_ALLOCATION_FAILURE);
  EXPECT_FALSE(new_buffer());
  has_memory_to_release = true;
  driver.fail(Function::clCreateBuffer, CL_MEM_OBJECT_ALLOCATION_FAILURE);
  const api::Memory buffer = new_buffer();
  ASSERT_TRUE(buffer);
  driver.fail(Function::clEnqueueFillBuffer, CL_OUT_OF_RESOURCES, 2);
  EXPECT_EQ(use(buffer), CL_OUT_OF_RESOURCES);
  EXPECT_EQ(driver.count(Function::clEnqueueFillBuffer), 2U);
}

TEST_F(StateLayerTest, AsksTheFixesToReclaimAtEachReason) {
  use(buffer_in_use());
  context_references();
  queue.reset();
  context.reset();
  EXPECT_EQ(reclaims, (std::vector{ReclaimReason::kFirstUse, ReclaimReason::kReferencesQueried,
                                   ReclaimReason::kQueueEnds, ReclaimReason::kContextEnds}));
}

TEST_F(StateLayerTest, TracksAContextForAsLongAsItHasAQueue) {
  cl_context handle = context.get();
  // The fake driver's queues hold no reference to their context.
  driver.table().clRetainContext(handle);
  const api::Context drivers_reference(driver.table(), handle);
  context.reset();
  cl.clRetainContext(handle);
  context = api::Context(cl, handle);
  EXPECT_TRUE(is_in_use(buffer_in_use()));
  context.reset();
  EXPECT_EQ(std::ranges::count(reclaims, ReclaimReason::kContextEnds), 0);
  queue.reset();
  EXPECT_EQ(reclaims.back(), ReclaimReason::kContextEnds);
}

class PausedUseTrackingTest : public StateLayerTest {
 protected:
  void enqueue_until_pause(const api::Memory& buffer) {
    for (std::uint32_t i = 0; i < policies::UseTracking::kMinCommandsBeforePause; ++i) {
      use(buffer);
      driver.complete_all();
    }
  }
  bool is_paused() { return tracker.counted_queue(queue.get()) != nullptr; }
};

TEST_F(PausedUseTrackingTest, StillKnowsWhichQueuesAreBusy) {
  const api::Memory buffer = new_buffer();
  enqueue_until_pause(buffer);
  ASSERT_TRUE(is_paused());
  cl.clFinish(queue.get());
  EXPECT_TRUE(fence().passed());
  use(buffer);
  EXPECT_FALSE(fence().passed());
  std::thread([&] { use(buffer); }).join();
  EXPECT_TRUE(tracker.lock().queue(queue.get())->used_by_other_threads());
}

TEST_F(PausedUseTrackingTest, TrustsOnlyTheUsesOfObjectsMadeAfterThePause) {
  const api::Memory old = new_buffer();
  enqueue_until_pause(old);
  EXPECT_FALSE(state_of(old).may_outlive_its_release());
  const api::Memory later = buffer_in_use();
  EXPECT_TRUE(is_in_use(later));
  enqueue_until_pause(later);
  EXPECT_FALSE(is_paused()) << "the second pause comes later";
  EXPECT_TRUE(state_of(later).may_outlive_its_release());
}

TEST_F(PausedUseTrackingTest, DoesNotBeginWhileAReleaseIsHeld) {
  tracker.set_release_holder([] { return true; });
  const api::Memory buffer = new_buffer();
  enqueue_until_pause(buffer);
  EXPECT_FALSE(is_paused());
}

TEST_F(StateLayerTest, NoticesAnotherThreadOnAQueue) {
  const api::Memory buffer = buffer_in_use();
  const auto state = tracker.lock().queue(queue.get());
  EXPECT_FALSE(state->used_by_other_threads());
  std::thread([&] { use(buffer); }).join();
  EXPECT_TRUE(state->used_by_other_threads());
}

TEST_F(StateLayerTest, LeavesTheReleaseOfAPinnedQueueToThePin) {
  cl_command_queue handle = queue.get();
  std::optional<PinnedQueue> pin;
  {
    const LockedState state = tracker.lock();
    pin.emplace(tracker, state.queue(handle));
  }
  queue.reset();
  EXPECT_EQ(driver.references(handle), 1U);
  pin.reset();
  EXPECT_EQ(driver.references(handle), 0U);
}

TEST_F(StateLayerTest, AFencePassesWhenAllQueuesHaveDoneTheWorkBeforeIt) {
  const api::Queue second_queue = new_queue();
  const api::Memory buffer = buffer_in_use();
  use(buffer, second_queue.get());
  Fence behind_both = fence();
  driver.table().clFinish(second_queue.get());
  EXPECT_FALSE(behind_both.passed());
  driver.complete_all();
  const api::Memory later = buffer_in_use();
  EXPECT_TRUE(behind_both.passed());
  EXPECT_FALSE(is_in_use(buffer));
  EXPECT_TRUE(is_in_use(later));
}

TEST_F(StateLayerTest, AFenceWithoutItsMarkerNeverPasses) {
  const api::Memory buffer = buffer_in_use();
  driver.fail(Function::clEnqueueMarkerWithWaitList, CL_OUT_OF_HOST_MEMORY);
  Fence broken = fence();
  driver.complete_all();
  EXPECT_FALSE(broken.passed());
  EXPECT_FALSE(broken.is_valid());
}

}  // namespace
}  // namespace backstall::opencl::fixes
