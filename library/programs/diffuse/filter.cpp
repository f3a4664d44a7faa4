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

Pipeline pipeline_for(const Kernels& kernels, const Settings& settings, const Image& input, Image& output) {
  Pipeline pipeline(input.width(), input.height());
  const auto add = [&](KernelLaunch step, const std::vector<Plane>& from, std::vector<Plane> to) {
    std::vector<Input> inputs;
    inputs.reserve(from.size());
    for (const Plane plane : from) inputs.push_back({plane, step.reach});
    pipeline.add(
        {step.kernel, inputs, std::move(to), std::move(step.arguments), step.work_group, step.items_per_row});
  };
  Plane image = pipeline.input(input.row(0).data(), sizeof(Pixel));
  for (int iteration = 1; iteration <= settings.iterations; ++iteration) {
    std::vector<Plane> details;
    for (int scale = 0; scale < settings.scales; ++scale) {
      const Plane coarse = pipeline.intermediate(sizeof(Pixel));
      details.push_back(pipeline.intermediate(sizeof(Pixel)));
      add(kernels.split(scale, input.width()), {image}, {coarse, details.back()});
      image = coarse;
    }
    for (int scale = settings.scales - 1; scale >= 0; --scale, details.pop_back()) {
      const Plane finer = scale == 0 && iteration == settings.iterations
                              ? pipeline.output(output.row(0).data(), sizeof(Pixel))
                              : pipeline.intermediate(sizeof(Pixel));
      add(kernels.merge(scale, input.width(), settings), {image, details.back()}, {finer});
      image = finer;
    }
  }
  return pipeline;
}

}  // namespace

Kernels::Kernels(const Device& device, const char* prelude)
    : program_(device.build(std::string(prelude) + kKernelSource)),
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

std::string describe_plan(const Device& device, const Settings& settings, const Image& input, Image& output) {
  return pipeline_for(Kernels(device, kernel_prelude()), settings, input, output)
      .describe_plan(device.queue(), settings.budget);
}

RunStats diffuse(const Device& device, const Settings& settings, const Image& input, Image& output,
                 const programs::Progress& progress) {
  const Kernels kernels(device, kernel_prelude());
  return timed([&] {
    const auto report = [&](double done) {
      progress(done);
      return true;
    };
    const RunResult result =
        pipeline_for(kernels, settings, input, output).run(device.queue(), {settings.budget, report});
    const double rows = 2.0 * settings.scales * settings.iterations * static_cast<double>(input.height());
    return RunStats{.work_ratio = static_cast<double>(result.computed_rows) / rows,
                    .device_bytes = result.device_bytes};
  });
}

}  // namespace backstall::diffuse
