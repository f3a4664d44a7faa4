// The experiments behind a device's figures.

#include <algorithm>

#include "backends/opencl/api/info.hpp"
#include "backends/opencl/device/pinned_memory.hpp"
#include "calibration/device_calibration.hpp"
#include "cli/commands.hpp"
#include "cli/doctor/experiment.hpp"
#include "cli/doctor/hand_overs.hpp"
#include "cli/doctor/machine.hpp"
#include "platform/clock.hpp"

namespace backstall::cli {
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
  Experiments(const opencl::api::Table& cl, const Machine::Device& device) : cl_(cl), device_(device) {
    cl_int status = CL_SUCCESS;
    context_ =
        opencl::api::Context(cl, cl.clCreateContext(nullptr, 1, &device.handle, nullptr, nullptr, &status));
    check_step(status, "making a context");
    queue_ = opencl::api::Queue(cl, cl.clCreateCommandQueue(context_.get(), device.handle, 0, &status));
    check_step(status, "making a queue");
    const char* source = kSource;
    program_ =
        opencl::api::Program(cl, cl.clCreateProgramWithSource(context_.get(), 1, &source, nullptr, &status));
    check_step(cl.clBuildProgram(program_.get(), 1, &device.handle, "", nullptr, nullptr),
               "compiling a kernel");
    kernel_ = opencl::api::Kernel(cl, cl.clCreateKernel(program_.get(), "work", &status));
    check_step(status, "making a kernel");
  }

  DeviceCalibration run() {
    measure_allocations();
    const opencl::api::Memory data = buffer(DeviceCalibration::kSmallAllocationBytes);
    fill(data, DeviceCalibration::kSmallAllocationBytes);
    measure_launches(data);
    const cl_uint steps = steps_for_long_kernel(data);
    measure_waits(data, steps);
    measure_releases(data, steps);
    measure_transfers();
    return figures_;
  }

 private:
  [[nodiscard]] opencl::api::Memory buffer(std::size_t size) const {
    cl_int status = CL_SUCCESS;
    opencl::api::Memory memory(cl_,
                               cl_.clCreateBuffer(context_.get(), CL_MEM_READ_WRITE, size, nullptr, &status));
    check_step(status, "making a buffer");
    return memory;
  }

  void launch(const opencl::api::Memory& data, cl_uint steps) const {
    cl_mem handle = data.get();
    const std::size_t one = 1;
    check_step(cl_.clSetKernelArg(kernel_.get(), 0, sizeof(cl_mem), &handle), "setting an argument");
    check_step(cl_.clSetKernelArg(kernel_.get(), 1, sizeof steps, &steps), "setting an argument");
    check_step(
        cl_.clEnqueueNDRangeKernel(queue_.get(), kernel_.get(), 1, nullptr, &one, &one, 0, nullptr, nullptr),
        "a launch");
  }

  void finish() const { check_step(cl_.clFinish(queue_.get()), "a wait"); }

  void run_kernel(const opencl::api::Memory& data, cl_uint steps) const {
    launch(data, steps);
    finish();
  }

  void fill(const opencl::api::Memory& data, std::size_t size) const {
    const cl_float one = 1;
    check_step(
        cl_.clEnqueueFillBuffer(queue_.get(), data.get(), &one, sizeof one, 0, size, 0, nullptr, nullptr),
        "a fill");
    finish();
  }

  // First, as some drivers allocate faster while another small buffer is alive.
  void measure_allocations() {
    const Nanos small =
        usual_time(200, [&] { run_kernel(buffer(DeviceCalibration::kSmallAllocationBytes), 0); });
    const opencl::api::Memory kept_small = buffer(DeviceCalibration::kSmallAllocationBytes);
    figures_.small_reuse_ns = usual_time(200, [&] { run_kernel(kept_small, 0); });
    figures_.small_allocation_ns = std::max<Nanos>(small - figures_.small_reuse_ns, 0);
    constexpr std::size_t kSize = DeviceCalibration::kLargeAllocationBytes;
    const Nanos large = usual_time(9, [&] { fill(buffer(kSize), kSize); });
    const opencl::api::Memory kept_large = buffer(kSize);
    figures_.large_allocation_ns =
        std::max<Nanos>(large - usual_time(9, [&] { fill(kept_large, kSize); }), 0);
  }

  void measure_launches(const opencl::api::Memory& data) {
    constexpr int kStream = 100;
    figures_.round_trip_ns = usual_time(500, [&] { run_kernel(data, 0); });
    const Nanos stream = usual_time(10, [&] {
      for (int i = 0; i < kStream; ++i) launch(data, 0);
      finish();
    });
    figures_.launch_ns = stream / kStream;
  }

  [[nodiscard]] cl_uint steps_for_long_kernel(const opencl::api::Memory& data) const {
    cl_uint steps = 4096;
    while (true) {
      const Nanos time = usual_time(2, [&] { run_kernel(data, steps); });
      if (time >= kKernelLength / 8 || steps > UINT32_MAX / 64)
        return static_cast<cl_uint>(std::min<Nanos>(Nanos{steps} * kKernelLength / time, UINT32_MAX));
      steps *= 4;
    }
  }

  void measure_waits(const opencl::api::Memory& data, cl_uint steps) {
    const Nanos start = platform::monotonic_time();
    const Nanos own_before = platform::thread_cpu_time();
    const Nanos all_before = platform::process_cpu_time();
    for (int i = 0; i < 5; ++i) run_kernel(data, steps);
    const Nanos wall = platform::monotonic_time() - start;
    const Nanos own = platform::thread_cpu_time() - own_before;
    const Nanos others = platform::process_cpu_time() - all_before - own;
    figures_.wait_cpu_percent = std::min<Nanos>(100 * own / wall, 100);
    // On a CPU device the waiting thread may have run the kernel itself.
    const bool only_waited = device_.identity.is_gpu || others > wall / 4;
    figures_.waits_spin = figures_.wait_cpu_percent >= 30 && only_waited ? 1 : 0;
  }

  [[nodiscard]] bool release_blocks(const opencl::api::Memory& other, cl_uint steps, bool in_use) const {
    constexpr int kProofs = 3;
    int blocked = 0;
    for (int i = 0; i < 3 * kProofs && blocked < kProofs; ++i) {
      opencl::api::Memory victim = buffer(DeviceCalibration::kSmallAllocationBytes);
      fill(victim, DeviceCalibration::kSmallAllocationBytes);
      launch(in_use ? victim : other, steps);
      cl_.clFlush(queue_.get());
      const Nanos start = platform::monotonic_time();
      victim.reset();
      const Nanos releasing = platform::monotonic_time() - start;
      finish();
      const Nanos until_done = platform::monotonic_time() - start;
      // If this thread was held up until the kernel had nearly ended, the trial shows nothing.
      if (until_done < kKernelLength / 6) continue;
      if (releasing < until_done / 2) return false;
      ++blocked;
    }
    return blocked == kProofs;
  }

  void measure_releases(const opencl::api::Memory& data, cl_uint steps) {
    auto waits = ReleaseWaits::kNothing;
    if (release_blocks(data, steps, true)) {
      waits = release_blocks(data, steps, false) ? ReleaseWaits::kWholeContext : ReleaseWaits::kOwnUses;
    }
    figures_.release_waits = static_cast<std::int64_t>(waits);
  }

  void measure_transfers() {
    // Larger than the caches of most processors.
    const std::size_t size = std::min<std::size_t>(
        128 << 20,
        opencl::api::info<cl_ulong>(cl_.clGetDeviceInfo, CL_DEVICE_MAX_MEM_ALLOC_SIZE, device_.handle) / 2);
    const opencl::api::Memory target = buffer(size);
    std::vector<std::byte> pageable(size, std::byte{1});
    const opencl::device::PinnedMemory pinned(cl_, context_.get(), device_.handle, size);
    if (pinned.bytes().empty()) throw std::runtime_error("the driver gave no pinned memory");
    std::ranges::copy(pageable, pinned.bytes().begin());
    const auto rate = [&](auto transfer, std::byte* host) {
      const Nanos time = usual_time(5, [&] {
        check_step(transfer(queue_.get(), target.get(), CL_TRUE, 0, size, host, 0, nullptr, nullptr),
                   "a transfer");
        finish();
      });
      return static_cast<std::int64_t>(static_cast<double>(size) / to_seconds(time));
    };
    figures_.pageable_write_bytes_per_s = rate(cl_.clEnqueueWriteBuffer, pageable.data());
    figures_.pinned_write_bytes_per_s = rate(cl_.clEnqueueWriteBuffer, pinned.bytes().data());
    figures_.pageable_read_bytes_per_s = rate(cl_.clEnqueueReadBuffer, pageable.data());
    figures_.pinned_read_bytes_per_s = rate(cl_.clEnqueueReadBuffer, pinned.bytes().data());
  }

  const opencl::api::Table& cl_;
  const Machine::Device& device_;
  opencl::api::Context context_;
  opencl::api::Queue queue_;
  opencl::api::Program program_;
  opencl::api::Kernel kernel_;
  DeviceCalibration figures_;
};

}  // namespace

int measure(const std::string& device_key) {
  const Machine machine;
  for (const Machine::Device& device : machine.devices) {
    const std::string& key = device.identity.key;
    if (device_key == key) {
      print_output(to_text(Experiments(machine.cl, device).run()));
    } else if (device_key == kIdleHandOvers + key || device_key == kUsedHandOvers + key) {
      print_output(to_text(time_hand_overs(machine.cl, device.handle, device_key == kUsedHandOvers + key)));
    } else {
      continue;
    }
    return 0;
  }
  throw std::runtime_error("this machine has no device " + device_key);
}

}  // namespace backstall::cli
