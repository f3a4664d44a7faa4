#include "backends/cuda/calibration/session.hpp"

#include <array>
#include <stdexcept>

#include "backends/cuda/calibration/installation.hpp"

namespace backstall::cuda::calibration {
namespace {

// The kernel watches the device's clock, so its length does not depend on the device's speed.
constexpr const char* kPtx = R"(
.version 6.0
.target sm_50
.address_size 64

.entry work(.param .u64 length, .param .u64 counter) {
  .reg .pred %early;
  .reg .u64 %end, %now, %address;
  ld.param.u64 %end, [length];
  mov.u64 %now, %globaltimer;
  add.u64 %end, %end, %now;
AGAIN:
  mov.u64 %now, %globaltimer;
  setp.lt.u64 %early, %now, %end;
  @%early bra AGAIN;
  ld.param.u64 %address, [counter];
  red.global.add.u32 [%address], 1;
  ret;
}
)";

}  // namespace

void check_step(CUresult status, const char* step) {
  if (status != CUDA_SUCCESS)
    throw std::runtime_error(std::string(step) + " failed with " + status_name(status));
}

Session::Session(const api::Table& driver, CUdevice device, unsigned context_flags)
    : driver_(driver), context_(nullptr, {&driver, device}) {
  if (context_flags != 0)
    check_step(driver.cuDevicePrimaryCtxSetFlags_v2(device, context_flags), "setting a context's flags");
  CUcontext context = nullptr;
  check_step(driver.cuDevicePrimaryCtxRetain(&context, device), "making a context");
  context_.reset(context);
  check_step(driver.cuCtxSetCurrent(context), "making a context current");
  CUmodule module = nullptr;
  check_step(driver.cuModuleLoadData(&module, kPtx), "compiling a kernel");
  check_step(driver.cuModuleGetFunction(&kernel_, module, "work"), "loading a kernel");
}

void Session::launch(const DeviceMemory& counter, Nanos length) const {
  CUdeviceptr address = counter.address();
  std::array<void*, 2> arguments{&length, &address};
  check_step(driver_.cuLaunchKernel(kernel_, 1, 1, 1, 1, 1, 1, 0, nullptr, arguments.data(), nullptr),
             "a launch");
}

void Session::finish() const { check_step(driver_.cuStreamSynchronize(nullptr), "a wait"); }

void Session::run_kernel(const DeviceMemory& counter, Nanos length) const {
  launch(counter, length);
  finish();
}

void Session::clear(const DeviceMemory& memory, std::size_t size) const {
  check_step(driver_.cuMemsetD8_v2(memory.address(), 0, size), "a fill");
  finish();
}

}  // namespace backstall::cuda::calibration
