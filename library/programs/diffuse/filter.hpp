// The diffusion filter: its settings, its kernels, and the two ways to run them.

#pragma once

#include "library/programs/common/progress.hpp"
#include "library/programs/diffuse/device.hpp"
#include "library/programs/diffuse/image.hpp"

#include "backstall/pipeline.hpp"

namespace backstall::diffuse {

inline constexpr int kMaxScales = 10;

struct Settings {
  int scales = kMaxScales;
  int iterations = 10;
  double contrast = 0.25;
  double sharpen = 0.25;
  double edge = 0.05;
  std::uint64_t budget = kNoBudget;
};

// All that is needed to launch one kernel at one scale, except its images.
struct KernelLaunch {
  cl_kernel kernel;
  std::size_t reach;
  std::vector<Argument> arguments;
  std::array<std::size_t, 2> work_group;
  std::size_t items_per_row;
};

// The two kernels, built after a prelude that tells them where rows are.
class Kernels {
 public:
  Kernels(const Device& device, const std::string& prelude);

  [[nodiscard]] KernelLaunch split(int scale, std::size_t width) const;
  [[nodiscard]] KernelLaunch merge(int scale, std::size_t width, const Settings& settings) const;

 private:
  [[nodiscard]] KernelLaunch step(const opencl::api::Kernel& kernel, int scale, std::size_t width,
                                  std::size_t taps) const;

  opencl::api::Program program_;
  opencl::api::Kernel split_;
  opencl::api::Kernel merge_;
  std::size_t max_group_size_;
};

struct RunStats {
  double seconds = 0;  // From the input in host memory to the result in host memory.
  double cpu_seconds = 0;
  double work_ratio = 0;
  std::uint64_t device_bytes = 0;
  std::uint64_t moved_bytes = 0;  // Uploads and downloads.
};

std::string describe_plan(const Device& device, const Settings& settings, const Image& input, Image& output);
RunStats diffuse(const Device& device, const Settings& settings, const Image& input, Image& output,
                 const programs::Progress& progress);
// The usual way, without the library: independent tiles that overlap.
RunStats diffuse_naively(const Device& device, const Settings& settings, const Image& input, Image& output,
                         const programs::Progress& progress);

// Runs `work`, and adds its wall and CPU time to its result.
RunStats timed(const std::function<RunStats()>& work);

}  // namespace backstall::diffuse
