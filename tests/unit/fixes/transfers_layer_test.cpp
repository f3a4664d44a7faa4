// Tests which transfers the fix `transfers` stages, and that the program cannot tell.

#include "backends/opencl/fixes/transfers/transfers_layer.hpp"

#include <cstring>
#include <thread>

#include "backends/opencl/device/chunks.hpp"
#include "unit/fixes/fixture.hpp"

namespace backstall::opencl::fixes {
namespace {

class TransfersLayerTest : public FixTest {
 protected:
  // The last chunk is a short one.
  static constexpr std::size_t kLarge = (16 << 20) + 100;
  static constexpr std::size_t kChunks = 5;

  static constexpr std::int64_t kRate = 1'000'000'000;

  void SetUp() override {
    // Pinned memory pays for writes and reads, unless a test says otherwise.
    calibration = DeviceCalibration{.pageable_write_bytes_per_s = kRate,
                                    .pageable_read_bytes_per_s = kRate,
                                    .pinned_write_bytes_per_s = 2 * kRate,
                                    .pinned_read_bytes_per_s = 2 * kRate};
    driver.complete_after_polls(1);
    host_bytes.resize(kLarge);
    for (std::size_t i = 0; i < kLarge; i += 61) host_bytes[i] = static_cast<std::byte>(i % 251);
  }

  bool host_matches(const api::Memory& buffer) {
    return std::memcmp(driver.contents(buffer.get()).data(), host_bytes.data(), kLarge) == 0;
  }
  cl_int start_write(const api::Memory& buffer) {
    return cl.clEnqueueWriteBuffer(queue.get(), buffer.get(), CL_FALSE, 0, kLarge, host_bytes.data(), 0,
                                   nullptr, nullptr);
  }
  // The scheduler may delay a wait, so this repeats until the fix has seen enough prompt ones.
  void wait_promptly_until_staged(const api::Memory& buffer) {
    for (int round = 0; round < 200 && status.acted == 0; ++round) {
      start_write(buffer);
      cl.clFinish(queue.get());
    }
    ASSERT_EQ(status.acted, 1U);
  }
  api::Memory copy_of_host_bytes(cl_mem_flags flags = CL_MEM_READ_ONLY) {
    return new_buffer(kLarge, flags | CL_MEM_COPY_HOST_PTR, host_bytes.data());
  }
  cl_mem_flags flags_of(const api::Memory& buffer) {
    return api::info<cl_mem_flags>(cl.clGetMemObjectInfo, CL_MEM_FLAGS, buffer.get());
  }
  cl_ulong time_of(const api::Event& event, cl_profiling_info name) {
    return api::info<cl_ulong>(cl.clGetEventProfilingInfo, name, event.get());
  }
};

TEST_F(TransfersLayerTest, MovesTheSameBytesInChunksAfterTheEarlierWork) {
  start<TransfersLayer>();
  const api::Memory buffer = new_buffer(kLarge);
  EXPECT_EQ(write(buffer), CL_SUCCESS);
  EXPECT_TRUE(host_matches(buffer));
  EXPECT_EQ(driver.count(Function::clEnqueueWriteBuffer), kChunks);

  use(buffer);
  std::memset(host_bytes.data(), 0, kLarge);
  EXPECT_EQ(read(buffer), CL_SUCCESS);
  EXPECT_EQ(host_bytes.front(), std::byte{1});
  EXPECT_TRUE(host_matches(buffer));
  EXPECT_EQ(status.acted, 2U);
}

TEST_F(TransfersLayerTest, GivesTheProgramAnEventThatSpansAllChunks) {
  start<TransfersLayer>();
  api::Event event(cl);
  read(new_buffer(kLarge), nullptr, event.receive());
  cl.clRetainEvent(event.get());
  cl.clReleaseEvent(event.get());
  // In the fake driver, commands start 1000 apart and last 100.
  EXPECT_EQ(time_of(event, CL_PROFILING_COMMAND_END) - time_of(event, CL_PROFILING_COMMAND_START),
            (kChunks - 1) * 1000 + 100);
}

TEST_F(TransfersLayerTest, RepeatsTheWholeTransferIfTheDriverRefusesAChunk) {
  start<TransfersLayer>();
  const api::Memory buffer = new_buffer(kLarge);
  driver.fail(Function::clEnqueueWriteBuffer, CL_OUT_OF_HOST_MEMORY, 1, 3);
  EXPECT_EQ(write(buffer), CL_SUCCESS);
  EXPECT_TRUE(host_matches(buffer));
  EXPECT_EQ(status.acted, 0U);
}

TEST_F(TransfersLayerTest, PassesTheTransferOnIfThereIsNoPinnedMemory) {
  start<TransfersLayer>();
  const api::Memory buffer = new_buffer(kLarge);
  driver.fail(Function::clEnqueueMapBuffer, CL_MAP_FAILURE);
  EXPECT_EQ(write(buffer), CL_SUCCESS);
  EXPECT_TRUE(host_matches(buffer));
  EXPECT_EQ(skip_reason(), "there was no pinned memory to be had");
}

TEST_F(TransfersLayerTest, StagesOnlyInADirectionInWhichPinnedMemoryPays) {
  calibration->pinned_read_bytes_per_s = kRate;
  start<TransfersLayer>();
  const api::Memory buffer = new_buffer(kLarge);
  read(buffer);
  EXPECT_EQ(status.acted, 0U);
  write(buffer);
  EXPECT_EQ(status.acted, 1U);
}

TEST_F(TransfersLayerTest, PassesOnTransfersThatAreInvalidSmallOrUnsafeToSplit) {
  start<TransfersLayer>();
  EXPECT_EQ(read(new_buffer(kLarge - 1)), CL_INVALID_VALUE);
  read(new_buffer(kLarge, CL_MEM_ALLOC_HOST_PTR));
  EXPECT_EQ(skip_reason(), "the object lives in host memory");
  const api::Memory buffer = new_buffer(kLarge);
  read(buffer, new_queue(CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE).get());
  EXPECT_EQ(skip_reason(), "the queue is out of order");
  std::thread([&] { use(buffer); }).join();
  read(buffer);
  EXPECT_EQ(skip_reason(), "other threads use the queue");
  host_bytes.resize(policies::kMinStagedBytes - 1);
  read(buffer, new_queue().get());
  EXPECT_EQ(driver.count(Function::clEnqueueReadBuffer), 5U);
}

TEST_F(TransfersLayerTest, StagesASmallTransferWithoutThreads) {
  forced = true;
  start<TransfersLayer>();
  const api::Memory buffer = new_buffer(kLarge);
  const api::Transfer part{.memory = buffer.get(), .pointer = host_bytes.data(), .region = {100, 1, 1}};
  StagingResources resources;
  Stager stager(resources, driver.table(), status);
  ASSERT_TRUE(stager.prepare(context.get(), driver.device(), 100));
  const auto events = stager.run(cl, queue.get(), part, {.extent = {kLarge, 1, 1}});
  ASSERT_TRUE(events);
  EXPECT_TRUE(events->first);
  EXPECT_EQ(host_bytes[61], std::byte{0});
  EXPECT_EQ(status.threads, 0U);
}

TEST_F(TransfersLayerTest, ProbesWithOnlyTheEndOfALargeTransfer) {
  // No staged transfer is as fast as this calibration says that plain ones are, so a probe is due early.
  calibration =
      DeviceCalibration{.pageable_write_bytes_per_s = INT64_MAX / 2, .pinned_write_bytes_per_s = INT64_MAX};
  start<TransfersLayer>();
  for (int i = 0; i < 4; ++i) write(new_buffer(kLarge));
  driver.clear_calls();
  const api::Memory buffer = new_buffer(kLarge);
  write(buffer);
  EXPECT_TRUE(host_matches(buffer));
  EXPECT_EQ(status.acted, 5U);
  EXPECT_EQ(std::ranges::count_if(driver.calls(), &fake_opencl::Call::blocking), 1);
}

TEST_F(TransfersLayerTest, DoesNotWaitLongBeforeASmallerWriteThatMightNotHaveWaited) {
  forced = true;
  start<TransfersLayer>();
  driver.complete_after_polls(0);
  host_bytes.resize(2 << 20);
  const api::Memory buffer = buffer_in_use(kLarge);
  write(buffer);
  EXPECT_EQ(driver.count(Function::clFinish), 0U);
  EXPECT_EQ(skip_reason(), "the call might not have waited for the work before it");
}

TEST_F(TransfersLayerTest, StagesANonBlockingWriteOnlyOnceTheProgramWasSeenToWaitAtOnce) {
  start<TransfersLayer>();
  const api::Memory buffer = new_buffer(kLarge);
  for (int i = 0; i < 4; ++i) {
    start_write(buffer);
    std::this_thread::sleep_for(std::chrono::milliseconds(2));
    cl.clFinish(queue.get());
  }
  EXPECT_EQ(status.acted, 0U);
  wait_promptly_until_staged(buffer);
  EXPECT_TRUE(host_matches(buffer));
}

TEST_F(TransfersLayerTest, LeavesANonBlockingWriteBehindOtherWorkPending) {
  forced = true;
  start<TransfersLayer>();
  const api::Memory buffer = new_buffer(kLarge);
  wait_promptly_until_staged(buffer);
  driver.complete_after_polls(0);
  const api::Queue other = new_queue();
  use(buffer, other.get());
  EXPECT_EQ(start_write(buffer), CL_SUCCESS);
  EXPECT_EQ(driver.pending_commands(), 3U) << "the fill, a marker behind it, and the write";
  EXPECT_EQ(status.acted, 1U);
}

TEST_F(TransfersLayerTest, StagesTheCopyOfANewBufferAndReportsTheFlagsThatWereAskedFor) {
  start<TransfersLayer>();
  const api::Memory buffer = copy_of_host_bytes();
  EXPECT_EQ(status.acted, 1U);
  EXPECT_TRUE(host_matches(buffer));
  EXPECT_EQ(driver.pending_commands(), 0U);
  EXPECT_EQ(driver.count(Function::clEnqueueWriteBuffer, queue.get()), 0U);
  EXPECT_EQ(flags_of(buffer), cl_mem_flags{CL_MEM_READ_ONLY | CL_MEM_COPY_HOST_PTR});
  const cl_buffer_region region{0, kSize};
  const api::Memory view(cl, cl.clCreateSubBuffer(buffer.get(), CL_MEM_READ_ONLY,
                                                  CL_BUFFER_CREATE_TYPE_REGION, &region, nullptr));
  EXPECT_EQ(flags_of(view), flags_of(buffer));
}

TEST_F(TransfersLayerTest, LeavesTheCopyOfANewBufferToTheDriverIfItCannotBeWrittenAtOnce) {
  forced = true;
  start<TransfersLayer>();
  EXPECT_TRUE(host_matches(copy_of_host_bytes(CL_MEM_HOST_NO_ACCESS)));
  EXPECT_TRUE(host_matches(copy_of_host_bytes(CL_MEM_ALLOC_HOST_PTR)));
  driver.fail(Function::clEnqueueWriteBuffer, CL_MEM_OBJECT_ALLOCATION_FAILURE, 1, 3);
  EXPECT_TRUE(host_matches(copy_of_host_bytes()));
  driver.complete_after_polls(0);
  const api::Memory busy = buffer_in_use();
  EXPECT_TRUE(host_matches(copy_of_host_bytes()));
  EXPECT_EQ(status.acted, 0U);
}

TEST_F(TransfersLayerTest, AsksOnlyOnceWhetherTheDriverWouldDescribeSuchAnObjectDifferently) {
  start<TransfersLayer>();
  // The third query is for the sample's flags, which then differ from those of the empty object.
  driver.fail(Function::clGetMemObjectInfo, CL_INVALID_VALUE, 1, 2);
  EXPECT_TRUE(host_matches(copy_of_host_bytes()));
  driver.clear_calls();
  EXPECT_TRUE(host_matches(copy_of_host_bytes()));
  EXPECT_EQ(driver.count(Function::clCreateBuffer), 1U);
  EXPECT_EQ(status.acted, 0U);
  EXPECT_TRUE(host_matches(copy_of_host_bytes(CL_MEM_READ_WRITE)));
  EXPECT_EQ(status.acted, 1U);
}

TEST(SplitOffEnd, CutsBetweenRowsAndKeepsThePitches) {
  const std::vector<std::byte> host(5000);
  const api::Transfer whole{.form = api::Transfer::Form::kRectangle,
                            .pointer = host.data(),
                            .origin = {1, 2, 3},
                            .region = {10, 20, 1},
                            .host_origin = {4, 1, 0},
                            .host_row_pitch = 50};
  const auto [start, end] = device::split_off_end(whole, {}, 55);
  EXPECT_EQ(start.region, (api::Triple{10, 15, 1}));
  EXPECT_EQ(start.host({}).data(), whole.host({}).data());
  EXPECT_EQ(end.origin, (api::Triple{1, 17, 3}));
  EXPECT_EQ(end.device_slice_pitch, 200U);
  EXPECT_EQ(end.host({}), (HostRegion{whole.host({}).address + 750, 10, 5, 1, 50, 250}));
}

}  // namespace
}  // namespace backstall::opencl::fixes
