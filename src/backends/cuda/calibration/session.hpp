// A context on one device, with a kernel that runs for a given time. Experiments and benchmarks time it.

#pragma once

#include <cstddef>
#include <memory>

#include "backends/cuda/api/table.hpp"
#include "base/time.hpp"

namespace backstall::cuda::calibration {

// Throws std::runtime_error, naming the step, unless it succeeded.
void check_step(CUresult status, const char* step);

class DeviceMemory {
 public:
  DeviceMemory(const api::Table& driver, std::size_t size) : driver_(driver) {
    check_step(driver.cuMemAlloc_v2(&address_, size), "allocating memory");
  }
  DeviceMemory(const DeviceMemory&) = delete;
  DeviceMemory& operator=(const DeviceMemory&) = delete;
  ~DeviceMemory() { driver_.cuMemFree_v2(address_); }

  [[nodiscard]] CUdeviceptr address() const { return address_; }

 private:
  const api::Table& driver_;
  CUdeviceptr address_ = 0;
};

// Every step throws std::runtime_error if the driver fails.
class Session {
 public:
  // `context_flags` are the CU_CTX_ flags. The context becomes the thread's current one.
  Session(const api::Table& driver, CUdevice device, unsigned context_flags = 0);

  // The kernel adds 1 to the first 32 bits of `counter`.
  void launch(const DeviceMemory& counter, Nanos length) const;
  void finish() const;
  void run_kernel(const DeviceMemory& counter, Nanos length) const;
  void clear(const DeviceMemory& memory, std::size_t size) const;

 private:
  struct ReleaseContext {
    const api::Table* driver;
    CUdevice device;
    void operator()(CUcontext /*context*/) const { driver->cuDevicePrimaryCtxRelease_v2(device); }
  };

  const api::Table& driver_;
  std::unique_ptr<CUctx_st, ReleaseContext> context_;
  CUfunction kernel_ = nullptr;  // Its module ends with the context.
};

}  // namespace backstall::cuda::calibration
