// Tests which transfers the fix `transfers` stages, and that the program cannot tell.

#include "backends/opencl/fixes/transfers/transfers_layer.hpp"

#include <cstring>
#include <thread>

#include "policies/staged_copy.hpp"
#include "unit/fixes/fixture.hpp"

namespace backstall::opencl::fixes {
namespace {

class TransfersLayerTest : public FixTest {
 protected:
  // The last chunk is a short one.
  static constexpr std::size_t kLarge = policies::kMinStagedBytes + 100;
  static constexpr std::size_t kChunks = kLarge / policies::kStagingChunkBytes + 1;

  void SetUp() override {
    // Pinned memory pays for writes and reads, unless a test says otherwise.
    calibration = DeviceCalibration{.pageable_write_bytes_per_s = 1,
                                    .pageable_read_bytes_per_s = 1,
                                    .pinned_write_bytes_per_s = 2,
                                    .pinned_read_bytes_per_s = 2};
    driver.complete_after_polls(1);
    host_bytes.resize(kLarge);
    for (std::size_t i = 0; i < kLarge; i += 61) host_bytes[i] = static_cast<std::byte>(i % 251);
  }

  bool host_matches(const api::Memory& buffer) {
    return std::memcmp(driver.contents(buffer.get()).data(), host_bytes.data(), kLarge) == 0;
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
  calibration->pinned_read_bytes_per_s = 1;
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

}  // namespace
}  // namespace backstall::opencl::fixes
