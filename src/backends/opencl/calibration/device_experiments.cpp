#include "backends/opencl/calibration/device_experiments.hpp"

#include <algorithm>

#include "backends/opencl/api/handle.hpp"
#include "backends/opencl/api/info.hpp"
#include "backends/opencl/calibration/timing.hpp"
#include "backends/opencl/device/pinned_memory.hpp"
#include "platform/clock.hpp"

namespace backstall::opencl::calibration {
namespace {

constexpr Nanos kKernelLength = 20 * kMillisecond;
constexpr const char* kSource = R"(
kernel void work(global float* data, uint steps) {
  float x = data[0];
  for (uint i = 0; i < steps; ++i) x = x * 0.999f + 1.0f;
  if (steps > 0) data[0] = x;
})";

class Experiments {
 public:
  Experiments(const api::Table& cl, const Installation::Device& device) : cl_(cl), device_(device) {
    cl_int status = CL_SUCCESS;
    context_ = api::Context(cl, cl.clCreateContext(nullptr, 1, &device.handle, nullptr, nullptr, &status));
    check_step(status, "making a context");
    queue_ = api::Queue(cl, cl.clCreateCommandQueue(context_.get(), device.handle, 0, &status));
    check_step(status, "making a queue");
    const char* source = kSource;
    program_ = api::Program(cl, cl.clCreateProgramWithSource(context_.get(), 1, &source, nullptr, &status));
    check_step(cl.clBuildProgram(program_.get(), 1, &device.handle, "", nullptr, nullptr),
               "compiling a kernel");
    kernel_ = api::Kernel(cl, cl.clCreateKernel(program_.get(), "work", &status));
    check_step(status, "making a kernel");
  }

  DeviceCalibration run() {
    measure_allocations();
    const api::Memory data = buffer(DeviceCalibration::kSmallAllocationBytes);
    fill(data, DeviceCalibration::kSmallAllocationBytes);
    measure_launches(data);
    const cl_uint steps = steps_for_long_kernel(data);
    measure_waits(data, steps);
    measure_releases(data, steps);
    measure_transfers();
    return calibration_;
  }

 private:
  [[nodiscard]] api::Memory buffer(std::size_t size) const {
    cl_int status = CL_SUCCESS;
    api::Memory memory(cl_, cl_.clCreateBuffer(context_.get(), CL_MEM_READ_WRITE, size, nullptr, &status));
    check_step(status, "making a buffer");
    return memory;
  }

  void launch(const api::Memory& data, cl_uint steps) const {
    cl_mem handle = data.get();
    const std::size_t one = 1;
    check_step(cl_.clSetKernelArg(kernel_.get(), 0, sizeof(cl_mem), &handle), "setting an argument");
    check_step(cl_.clSetKernelArg(kernel_.get(), 1, sizeof steps, &steps), "setting an argument");
    check_step(
        cl_.clEnqueueNDRangeKernel(queue_.get(), kernel_.get(), 1, nullptr, &one, &one, 0, nullptr, nullptr),
        "a launch");
  }

  void finish() const { check_step(cl_.clFinish(queue_.get()), "a wait"); }

  void run_kernel(const api::Memory& data, cl_uint steps) const {
    launch(data, steps);
    finish();
  }

  void fill(const api::Memory& data, std::size_t size) const {
    const cl_float one = 1;
    check_step(
        cl_.clEnqueueFillBuffer(queue_.get(), data.get(), &one, sizeof one, 0, size, 0, nullptr, nullptr),
        "a fill");
    finish();
  }

  // This runs first, as some drivers allocate faster while another small buffer is alive.
  void measure_allocations() {
    const Nanos small =
        median_time(200, [&] { run_kernel(buffer(DeviceCalibration::kSmallAllocationBytes), 0); });
    const api::Memory kept_small = buffer(DeviceCalibration::kSmallAllocationBytes);
    calibration_.small_reuse_ns = median_time(200, [&] { run_kernel(kept_small, 0); });
    calibration_.small_allocation_ns = std::max<Nanos>(small - calibration_.small_reuse_ns, 0);
    constexpr std::size_t kSize = DeviceCalibration::kLargeAllocationBytes;
    const Nanos large = median_time(9, [&] { fill(buffer(kSize), kSize); });
    const api::Memory kept_large = buffer(kSize);
    calibration_.large_allocation_ns =
        std::max<Nanos>(large - median_time(9, [&] { fill(kept_large, kSize); }), 0);
  }

  void measure_launches(const api::Memory& data) {
    constexpr int kLaunchesPerWait = 100;
    calibration_.round_trip_ns = median_time(500, [&] { run_kernel(data, 0); });
    const Nanos stream = median_time(10, [&] {
      for (int i = 0; i < kLaunchesPerWait; ++i) launch(data, 0);
      finish();
    });
    calibration_.launch_ns = stream / kLaunchesPerWait;
  }

  [[nodiscard]] cl_uint steps_for_long_kernel(const api::Memory& data) const {
    cl_uint steps = 4096;
    while (true) {
      const Nanos time = median_time(2, [&] { run_kernel(data, steps); });
      if (time >= kKernelLength / 8 || steps > UINT32_MAX / 64)
        return static_cast<cl_uint>(std::min<Nanos>(Nanos{steps} * kKernelLength / time, UINT32_MAX));
      steps *= 4;
    }
  }

  void measure_waits(const api::Memory& data, cl_uint steps) {
    // A coarse clock of CPU time needs many of its steps to give a share.
    const Nanos runs = std::max<Nanos>(5, 20 * platform::cpu_clock_resolution() / kKernelLength);
    const Nanos start = platform::monotonic_time();
    const Nanos own_before = platform::thread_cpu_time();
    const Nanos all_before = platform::process_cpu_time();
    for (Nanos i = 0; i < runs; ++i) run_kernel(data, steps);
    const Nanos wall = platform::monotonic_time() - start;
    const Nanos own = platform::thread_cpu_time() - own_before;
    const Nanos others = platform::process_cpu_time() - all_before - own;
    calibration_.wait_cpu_percent = std::min<Nanos>(100 * own / wall, 100);
    // On a CPU device the waiting thread may have run the kernel itself.
    const bool only_waited = device_.identity.is_gpu || others > wall / 4;
    calibration_.waits_spin = calibration_.wait_cpu_percent >= 30 && only_waited ? 1 : 0;
  }

  [[nodiscard]] bool release_blocks(const api::Memory& other, cl_uint steps, bool in_use) const {
    constexpr int kBlockedTrialsNeeded = 3;
    int blocked = 0;
    for (int i = 0; i < 3 * kBlockedTrialsNeeded && blocked < kBlockedTrialsNeeded; ++i) {
      api::Memory released = buffer(DeviceCalibration::kSmallAllocationBytes);
      fill(released, DeviceCalibration::kSmallAllocationBytes);
      launch(in_use ? released : other, steps);
      cl_.clFlush(queue_.get());
      const Nanos start = platform::monotonic_time();
      released.reset();
      const Nanos releasing = platform::monotonic_time() - start;
      finish();
      const Nanos until_done = platform::monotonic_time() - start;
      // If this thread was held up until the kernel had nearly ended, the trial shows nothing.
      if (until_done < kKernelLength / 6) continue;
      if (releasing < until_done / 2) return false;
      ++blocked;
    }
    return blocked == kBlockedTrialsNeeded;
  }

  void measure_releases(const api::Memory& data, cl_uint steps) {
    auto waits = ReleaseWaits::kNothing;
    if (release_blocks(data, steps, true)) {
      waits = release_blocks(data, steps, false) ? ReleaseWaits::kWholeContext : ReleaseWaits::kOwnUses;
    }
    calibration_.release_waits = static_cast<std::int64_t>(waits);
  }

  void measure_transfers() {
    // The size exceeds the caches of most processors.
    const std::size_t size = std::min<std::size_t>(
        128 << 20,
        api::info<cl_ulong>(cl_.clGetDeviceInfo, CL_DEVICE_MAX_MEM_ALLOC_SIZE, device_.handle) / 2);
    const api::Memory target = buffer(size);
    std::vector<std::byte> pageable(size, std::byte{1});
    const device::PinnedMemory pinned(cl_, context_.get(), device_.handle, size);
    if (pinned.bytes().empty()) throw std::runtime_error("the driver gave no pinned memory");
    std::ranges::copy(pageable, pinned.bytes().begin());
    const auto rate = [&](auto transfer, std::byte* host) {
      const Nanos time = median_time(5, [&] {
        check_step(transfer(queue_.get(), target.get(), CL_TRUE, 0, size, host, 0, nullptr, nullptr),
                   "a transfer");
        finish();
      });
      return static_cast<std::int64_t>(static_cast<double>(size) / to_seconds(time));
    };
    calibration_.pageable_write_bytes_per_s = rate(cl_.clEnqueueWriteBuffer, pageable.data());
    calibration_.pinned_write_bytes_per_s = rate(cl_.clEnqueueWriteBuffer, pinned.bytes().data());
    calibration_.pageable_read_bytes_per_s = rate(cl_.clEnqueueReadBuffer, pageable.data());
    calibration_.pinned_read_bytes_per_s = rate(cl_.clEnqueueReadBuffer, pinned.bytes().data());
  }

  const api::Table& cl_;
  const Installation::Device& device_;
  api::Context context_;
  api::Queue queue_;
  api::Program program_;
  api::Kernel kernel_;
  DeviceCalibration calibration_;
};

}  // namespace

DeviceCalibration calibrate(const api::Table& cl, const Installation::Device& device) {
  return Experiments(cl, device).run();
}

}  // namespace backstall::opencl::calibration
