#include "backends/opencl/fixes/waits/write_trial.hpp"

#include "backends/opencl/device/sleeping_wait.hpp"

namespace backstall::opencl::fixes {

WriteTrial::WriteTrial(const api::Table& driver, DeviceState& device, cl_command_queue queue,
                       std::uint64_t bytes)
    : driver_(driver), device_(device), bytes_(bytes) {
  // A trial costs a marker, so after the first ones only some writes get one.
  constexpr std::uint32_t kFirstTrials = 256;
  constexpr std::uint32_t kWritesPerLaterTrial = 61;
  const std::uint32_t earlier_writes = device.writes_let_through++;
  if (earlier_writes >= kFirstTrials && earlier_writes % kWritesPerLaterTrial != 0) return;
  earlier_work_ = device::flushed_marker(driver, queue);
  if (earlier_work_ && api::has_ended(driver, earlier_work_.get())) earlier_work_.reset();
}

WriteTrial::~WriteTrial() {
  if (!earlier_work_) return;
  // The call must have taken longer than any copy of its bytes, or the work may have ended by chance.
  const bool was_long =
      platform::monotonic_time() - start_ > policies::kMinSleepableWait + static_cast<Nanos>(bytes_ / 2);
  if (was_long && api::has_ended(driver_, earlier_work_.get()) &&
      bytes_ < device_.smallest_write_that_waited) {
    device_.smallest_write_that_waited = bytes_;
  }
}

}  // namespace backstall::opencl::fixes
