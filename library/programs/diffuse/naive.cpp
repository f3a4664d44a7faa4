// Tiling as image editors do it: each tile is uploaded with a wide margin, gets buffers of its own for every
// image of the filter, and is computed as if it were the whole.

#include <fmt/core.h>

#include "backends/opencl/api/info.hpp"
#include "library/programs/diffuse/filter.hpp"
#include "plan/tiling.hpp"

namespace backstall::diffuse {
namespace {

constexpr std::uint64_t kOverlap = 1024;

// Each image is one plain buffer.
constexpr const char* kPlainPrelude = R"(
#define BACKSTALL_STRIP const int2 tile
#define BACKSTALL_INPUT(type, name) global const type* restrict name
#define BACKSTALL_OUTPUT(type, name) global type* restrict name
#define BACKSTALL_WIDTH (tile.x)
#define BACKSTALL_INSIDE(column, row) ((column) < tile.x && (row) < tile.y)
#define BACKSTALL_ROW(name, row) (name + (size_t)clamp(row, 0, tile.y - 1) * tile.x)
)";

// A tile along one axis: the range that it computes, and the part of that range that goes into the output.
struct Interval {
  std::size_t begin, end;
  std::size_t kept_begin, kept_end;
};

std::vector<Interval> cut_axis(std::size_t length, std::size_t tile) {
  std::vector<Interval> intervals;
  for (std::size_t begin = 0; intervals.empty() || intervals.back().end < length;
       begin += tile - 2 * kOverlap) {
    const std::size_t end = std::min(begin + tile, length);
    intervals.push_back(
        {begin, end, begin == 0 ? 0 : begin + kOverlap, end == length ? end : end - kOverlap});
  }
  return intervals;
}

class TileFilter {
 public:
  // The input, the output, and two pairs of ping-pong buffers: one for iterations and one for scales.
  static constexpr int kBuffersBesideDetails = 6;

  TileFilter(const Device& device, const Kernels& kernels, const Settings& settings, const Interval& columns,
             const Interval& rows)
      : device_(device),
        cl_(device.cl()),
        kernels_(kernels),
        settings_(settings),
        columns_(columns),
        rows_(rows),
        width_(columns.end - columns.begin),
        height_(rows.end - rows.begin) {
    for (int index = 0; index < kBuffersBesideDetails + settings.scales; ++index)
      buffers_.push_back(device.buffer(width_ * height_ * sizeof(Pixel)));
  }

  void run(const Image& input, Image& output, const programs::Progress& progress) {
    const std::size_t pitch = width_ * sizeof(Pixel);
    const std::size_t image_pitch = input.width() * sizeof(Pixel);
    const std::array<std::size_t, 3> zero{};
    const std::array<std::size_t, 3> whole{pitch, height_, 1};
    check(cl_.clEnqueueWriteBufferRect(device_.queue(), buffer(kInput), CL_TRUE, zero.data(), zero.data(),
                                       whole.data(), pitch, 0, image_pitch, 0,
                                       &input.row(rows_.begin)[columns_.begin], 0, nullptr, nullptr),
          "upload a tile");
    cl_mem image = buffer(kInput);
    for (int iteration = 1; iteration <= settings_.iterations; ++iteration) {
      cl_mem result = buffer(iteration == settings_.iterations ? kOutput : kIterationPair + iteration % 2);
      iterate(image, result);
      image = result;
      check(cl_.clFinish(device_.queue()), "run the kernels");
      progress(static_cast<double>(iteration) / settings_.iterations);
    }
    const std::array<std::size_t, 3> origin{(columns_.kept_begin - columns_.begin) * sizeof(Pixel),
                                            rows_.kept_begin - rows_.begin, 0};
    const std::array<std::size_t, 3> kept{(columns_.kept_end - columns_.kept_begin) * sizeof(Pixel),
                                          rows_.kept_end - rows_.kept_begin, 1};
    check(cl_.clEnqueueReadBufferRect(
              device_.queue(), image, CL_TRUE, origin.data(), zero.data(), kept.data(), pitch, 0, image_pitch,
              0, &output.row(rows_.kept_begin)[columns_.kept_begin], 0, nullptr, nullptr),
          "download a tile");
  }

 private:
  static constexpr int kInput = 0;
  static constexpr int kOutput = 1;
  static constexpr int kIterationPair = 2;
  static constexpr int kScalePair = 4;

  [[nodiscard]] cl_mem buffer(int index) const { return buffers_[static_cast<std::size_t>(index)].get(); }

  void iterate(cl_mem image, cl_mem result) const {
    for (int scale = 0; scale < settings_.scales; ++scale) {
      cl_mem coarse = buffer(kScalePair + scale % 2);
      launch(kernels_.split(scale, width_), {image, coarse, buffer(kBuffersBesideDetails + scale)});
      image = coarse;
    }
    for (int scale = settings_.scales - 1; scale >= 0; --scale) {
      cl_mem finer = scale == 0 ? result : buffer(kScalePair + (scale + 1) % 2);
      launch(kernels_.merge(scale, width_, settings_), {image, buffer(kBuffersBesideDetails + scale), finer});
      image = finer;
    }
  }

  void launch(const KernelLaunch& step, const std::array<cl_mem, 3>& images) const {
    std::vector<Argument> arguments{std::array{static_cast<cl_int>(width_), static_cast<cl_int>(height_)}};
    arguments.insert(arguments.end(), images.begin(), images.end());
    arguments.insert(arguments.end(), step.arguments.begin(), step.arguments.end());
    for (cl_uint index = 0; index < arguments.size(); ++index) {
      const std::vector<std::byte>& bytes = arguments[index].bytes();
      check(cl_.clSetKernelArg(step.kernel, index, bytes.size(), bytes.data()), "set a kernel's argument");
    }
    const auto [group_width, group_height] = step.work_group;
    const std::array size{(step.items_per_row + group_width - 1) / group_width * group_width,
                          (height_ + group_height - 1) / group_height * group_height};
    check(cl_.clEnqueueNDRangeKernel(device_.queue(), step.kernel, 2, nullptr, size.data(),
                                     step.work_group.data(), 0, nullptr, nullptr),
          "launch a kernel");
  }

  const Device& device_;
  const opencl::api::Table& cl_;
  const Kernels& kernels_;
  const Settings& settings_;
  Interval columns_;
  Interval rows_;
  std::size_t width_;
  std::size_t height_;
  std::vector<opencl::api::Memory> buffers_;
};

plan::Extent tile_size(const Device& device, std::uint64_t budget, const Image& image,
                       std::uint64_t pixel_bytes) {
  const auto limit = [&](cl_device_info name) {
    return opencl::api::info<cl_ulong>(device.cl().clGetDeviceInfo, name, device.id());
  };
  const std::uint64_t least =
      std::min(image.width(), 2 * kOverlap + 1) * std::min(image.height(), 2 * kOverlap + 1) * pixel_bytes;
  if (budget < least) throw BudgetTooSmall(budget, least);
  const std::uint64_t max_area =
      std::min(std::min(budget, limit(CL_DEVICE_GLOBAL_MEM_SIZE) / 4 * 3) / pixel_bytes,
               limit(CL_DEVICE_MAX_MEM_ALLOC_SIZE) / sizeof(Pixel));
  const auto layout = plan::best_layout({image.width(), image.height()}, {kOverlap, kOverlap}, max_area);
  if (!layout)
    throw Error(fmt::format("no tile with an overlap of {} pixels fits the device and the budget", kOverlap));
  return layout->tile;
}

}  // namespace

RunStats diffuse_naively(const Device& device, const Settings& settings, const Image& input, Image& output,
                         const programs::Progress& progress) {
  const std::uint64_t pixel_bytes =
      sizeof(Pixel) * static_cast<unsigned>(TileFilter::kBuffersBesideDetails + settings.scales);
  const plan::Extent tile = tile_size(device, settings.budget, input, pixel_bytes);
  const Kernels kernels(device, kPlainPrelude);
  return timed([&] {
    const std::vector<Interval> across = cut_axis(input.width(), tile.width);
    const std::vector<Interval> down = cut_axis(input.height(), tile.height);
    const auto tiles = static_cast<double>(across.size() * down.size());
    double finished = 0;
    std::uint64_t area = 0;
    for (const Interval& rows : down) {
      for (const Interval& columns : across) {
        TileFilter(device, kernels, settings, columns, rows).run(input, output, [&](double done) {
          progress((finished + done) / tiles);
        });
        ++finished;
        area += (columns.end - columns.begin) * (rows.end - rows.begin);
      }
    }
    const std::uint64_t pixels = input.width() * input.height();
    return RunStats{.work_ratio = static_cast<double>(area) / static_cast<double>(pixels),
                    .device_bytes = tile.area() * pixel_bytes,
                    .moved_bytes = (area + pixels) * sizeof(Pixel)};
  });
}

}  // namespace backstall::diffuse
