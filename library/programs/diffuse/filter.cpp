#include "library/programs/diffuse/filter.hpp"

#include <bit>

#include "backends/opencl/api/info.hpp"
#include "platform/clock.hpp"

namespace backstall::diffuse {
namespace {

constexpr std::size_t kGroupWidth = 128;

constexpr const char* kKernelSource =
#include "diffuse.cl.inc"
    ;

}  // namespace

Kernels::Kernels(const Device& device, const std::string& prelude)
    : program_(device.build(prelude + kKernelSource)),
      split_(device.kernel(program_, "split")),
      merge_(device.kernel(program_, "merge")) {
  const auto most = [&](const opencl::api::Kernel& kernel) {
    return opencl::api::info<std::size_t>(device.cl().clGetKernelWorkGroupInfo, CL_KERNEL_WORK_GROUP_SIZE,
                                          kernel.get(), device.id());
  };
  max_group_size_ = std::bit_floor(std::max<std::size_t>(std::min(most(split_), most(merge_)), 1));
}

KernelLaunch Kernels::step(const opencl::api::Kernel& kernel, int scale, std::size_t width,
                           std::size_t taps) const {
  const std::size_t spacing = std::size_t{1} << scale;
  const std::size_t teeth = (width + spacing - 1) / spacing;
  return {kernel.get(),
          taps * spacing,
          {static_cast<cl_int>(spacing), static_cast<cl_int>(teeth)},
          {std::min(kGroupWidth, max_group_size_), 1},
          teeth * spacing};
}

KernelLaunch Kernels::split(int scale, std::size_t width) const { return step(split_, scale, width, 2); }

KernelLaunch Kernels::merge(int scale, std::size_t width, const Settings& settings) const {
  // Diffusion on a square grid is stable up to this step. Running it backwards raises contrast.
  constexpr double kFullSpeed = -1.0 / 8;
  KernelLaunch merge = step(merge_, scale, width, 1);
  merge.arguments.insert(merge.arguments.end(),
                         {static_cast<cl_float>(kFullSpeed * settings.contrast),
                          static_cast<cl_float>(kFullSpeed * settings.sharpen / (1 << scale)),
                          static_cast<cl_float>(settings.edge * settings.edge)});
  return merge;
}

RunStats timed(const std::function<RunStats()>& work) {
  const Nanos start = platform::monotonic_time();
  const Nanos cpu_start = platform::process_cpu_time();
  RunStats run_stats = work();
  run_stats.seconds = to_seconds(platform::monotonic_time() - start);
  run_stats.cpu_seconds = to_seconds(platform::process_cpu_time() - cpu_start);
  return run_stats;
}

}  // namespace backstall::diffuse
