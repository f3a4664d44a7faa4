// The filter as a pipeline of the library, on whole pixels or on one channel at a time.

#include "library/programs/diffuse/filter.hpp"

namespace backstall::diffuse {
namespace {

constexpr const char* kChannelSource =
#include "channels.cl.inc"
    ;

struct FilterPipeline {
  Pipeline pipeline;
  bool by_channel = false;
  std::size_t passes = 0;

  void add(Pass pass) {
    pipeline.add(std::move(pass));
    ++passes;
  }
};

// Adds the passes that filter `image` into `result`.
void add_filter(FilterPipeline& filter, const Kernels& kernels, const Settings& settings, std::size_t width,
                Plane image, Plane result) {
  const auto intermediate = [&] {
    return filter.pipeline.intermediate(filter.by_channel ? sizeof(float) : sizeof(Pixel));
  };
  const auto add = [&](KernelLaunch step, const std::vector<Plane>& from, std::vector<Plane> to) {
    std::vector<Input> inputs;
    inputs.reserve(from.size());
    for (const Plane plane : from) inputs.push_back({plane, step.reach});
    filter.add(
        {step.kernel, inputs, std::move(to), std::move(step.arguments), step.work_group, step.items_per_row});
  };
  for (int iteration = 1; iteration <= settings.iterations; ++iteration) {
    std::vector<Plane> details;
    for (int scale = 0; scale < settings.scales; ++scale) {
      const Plane coarse = intermediate();
      details.push_back(intermediate());
      add(kernels.split(scale, width), {image}, {coarse, details.back()});
      image = coarse;
    }
    for (int scale = settings.scales - 1; scale >= 0; --scale, details.pop_back()) {
      const Plane finer = scale == 0 && iteration == settings.iterations ? result : intermediate();
      add(kernels.merge(scale, width, settings), {image, details.back()}, {finer});
      image = finer;
    }
  }
}

FilterPipeline on_whole_pixels(const Kernels& kernels, const Settings& settings, const Image& input,
                               Image& output) {
  FilterPipeline filter{{input.width(), input.height()}};
  const Plane image = filter.pipeline.input(input.row(0).data(), sizeof(Pixel));
  const Plane result = filter.pipeline.output(output.row(0).data(), sizeof(Pixel));
  add_filter(filter, kernels, settings, input.width(), image, result);
  return filter;
}

// The channels do not depend on each other, and the rows that one of them keeps on the device take a quarter
// of the memory. That costs three times as many launches.
FilterPipeline by_channel(const Device& device, const Settings& settings, const Image& input, Image& output) {
  constexpr std::size_t kColours = 3;
  const Kernels kernels(device, std::string("#define SINGLE_CHANNEL\n") + kernel_prelude());
  const opencl::api::Program program = device.build(std::string(kernel_prelude()) + kChannelSource);
  FilterPipeline filter{{input.width(), input.height()}, true};
  std::vector<Plane> channels(std::tuple_size_v<Pixel>);
  for (Plane& channel : channels) channel = filter.pipeline.intermediate(sizeof(float));
  filter.add({device.kernel(program, "deinterleave").get(),
              {{filter.pipeline.input(input.row(0).data(), sizeof(Pixel))}},
              channels});
  std::vector<Input> results;
  for (std::size_t colour = 0; colour < kColours; ++colour) {
    results.push_back({filter.pipeline.intermediate(sizeof(float))});
    add_filter(filter, kernels, settings, input.width(), channels[colour], results.back().plane);
  }
  results.push_back({channels.back()});
  filter.add({device.kernel(program, "interleave").get(),
              results,
              {filter.pipeline.output(output.row(0).data(), sizeof(Pixel))}});
  return filter;
}

// Takes whole pixels if they need no spills, and otherwise the pipeline that the library expects to be
// faster.
FilterPipeline best_pipeline(const Device& device, const Kernels& kernels, const Settings& settings,
                             const Image& input, Image& output) {
  const auto estimate = [&](FilterPipeline& filter) {
    return filter.pipeline.estimate(device.queue(), settings.budget);
  };
  FilterPipeline whole = on_whole_pixels(kernels, settings, input, output);
  const std::uint64_t whole_least = whole.pipeline.least_budget();
  if (whole_least <= settings.budget && estimate(whole).spill_bytes == 0) return whole;
  FilterPipeline channels = by_channel(device, settings, input, output);
  const std::uint64_t channels_least = channels.pipeline.least_budget();
  // If the budget is too small for both, the error should name the smaller need.
  const bool prefer_channels = std::max(whole_least, channels_least) > settings.budget
                                   ? channels_least < whole_least
                                   : estimate(channels).model_seconds < estimate(whole).model_seconds;
  return std::move(prefer_channels ? channels : whole);
}

}  // namespace

std::string describe_plan(const Device& device, const Settings& settings, const Image& input, Image& output) {
  const FilterPipeline filter =
      best_pipeline(device, Kernels(device, kernel_prelude()), settings, input, output);
  return std::string("Channels        ") + (filter.by_channel ? "one at a time\n" : "together\n") +
         filter.pipeline.describe_plan(device.queue(), settings.budget);
}

RunStats diffuse(const Device& device, const Settings& settings, const Image& input, Image& output,
                 const programs::Progress& progress) {
  const Kernels kernels(device, kernel_prelude());
  return timed([&] {
    const auto report = [&](double done) {
      progress(done);
      return true;
    };
    FilterPipeline filter = best_pipeline(device, kernels, settings, input, output);
    const RunResult result = filter.pipeline.run(device.queue(), {settings.budget, report});
    return RunStats{.work_ratio = static_cast<double>(result.computed_rows) /
                                  static_cast<double>(filter.passes * input.height()),
                    .device_bytes = result.device_bytes,
                    .moved_bytes = result.uploaded_bytes + result.downloaded_bytes};
  });
}

}  // namespace backstall::diffuse
