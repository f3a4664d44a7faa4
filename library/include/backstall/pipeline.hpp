// Pipeline: runs a sequence of OpenCL kernels over large images within a budget of device memory.

#pragma once

#ifndef CL_TARGET_OPENCL_VERSION
#define CL_TARGET_OPENCL_VERSION 300
#endif
#include <CL/cl.h>

#include <array>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <functional>
#include <memory>
#include <string>
#include <type_traits>
#include <vector>

#include "backstall/error.hpp"

namespace backstall {

// OpenCL C to put in front of the kernels' source. A kernel's parameters are BACKSTALL_STRIP, its inputs,
// its outputs, and then its own:
//
//   kernel void blur(BACKSTALL_STRIP, BACKSTALL_INPUT(float, in), BACKSTALL_OUTPUT(float, out), float gain) {
//     const int x = get_global_id(0), y = get_global_id(1);
//     if (!BACKSTALL_INSIDE(x, y)) return;
//     BACKSTALL_ROW(out, y)[x] = gain * (BACKSTALL_ROW(in, y - 1)[x] + BACKSTALL_ROW(in, y + 1)[x]);
//   }
//
// Coordinates are those of the whole image, which is BACKSTALL_WIDTH by BACKSTALL_HEIGHT. A row beyond its
// top or bottom is the nearest one inside.
BACKSTALL_API const char* kernel_prelude() noexcept;

// One image of a pipeline: an input, an intermediate or an output.
enum class Plane : std::uint32_t {};

struct Input {
  Plane plane{};
  std::size_t reach = 0;  // How many rows above and below its own a work-item reads. Any column may be read.
};

// A copy of one of a kernel's own arguments: a number, a vector, a struct or a cl_mem.
class Argument {
 public:
  template <class T>
  requires std::is_trivially_copyable_v<T> Argument(const T& value)
      : bytes_(sizeof(T)) {  // NOLINT(bugprone-sizeof-expression): handles are pointers.
    std::memcpy(bytes_.data(), &value, bytes_.size());
  }

  [[nodiscard]] const std::vector<std::byte>& bytes() const noexcept { return bytes_; }

 private:
  std::vector<std::byte> bytes_;
};

struct Pass {
  cl_kernel kernel = nullptr;  // Several passes may share one.
  std::vector<Input> inputs = {};
  // The kernel must write every pixel of these, each from a work-item of the pixel's row.
  std::vector<Plane> outputs = {};
  // The kernel's own arguments. Any that follow these keep the values that the caller has set.
  std::vector<Argument> arguments = {};
  std::array<std::size_t, 2> work_group = {};  // With zeros, the library chooses.
  std::size_t items_per_row = 0;               // Work-items for each row; 0 means one for each pixel.
};

struct RunOptions {
  std::uint64_t budget = kNoBudget;  // Bytes of device memory.
  // Called with the fraction that is done, on the calling thread, many times a second. Returning false
  // cancels the run.
  std::function<bool(double)> progress = {};
  // Queues for transfers, on the same context and device as the kernels' queue. The library creates any that
  // is null.
  cl_command_queue upload_queue = nullptr;
  cl_command_queue download_queue = nullptr;
};

struct RunResult {
  bool cancelled = false;  // The outputs are then incomplete.
  std::uint64_t device_bytes = 0;
  std::uint64_t spill_bytes = 0;  // Host memory for intermediates that did not fit.
  std::uint64_t uploaded_bytes = 0;
  std::uint64_t downloaded_bytes = 0;
  std::uint64_t launches = 0;
  std::uint64_t computed_rows = 0;  // Over all passes.
  unsigned failed_allocations = 0;  // Each led to a smaller plan.
};

// What a run would take.
struct Estimate {
  std::uint64_t device_bytes = 0;
  std::uint64_t spill_bytes = 0;
  std::uint64_t uploaded_bytes = 0;
  std::uint64_t downloaded_bytes = 0;
  // The time on a model of a GPU whose kernels are limited by memory bandwidth. Use it to compare budgets, or
  // two pipelines that give the same result; it is no forecast for your device.
  double model_seconds = 0;
};

// A sequence of passes over images of one size. It runs within a memory budget, and computes no pixel twice.
class BACKSTALL_API Pipeline {
 public:
  Pipeline(std::size_t width, std::size_t height);
  Pipeline(Pipeline&& other) noexcept;
  Pipeline& operator=(Pipeline&& other) noexcept;
  ~Pipeline();

  // The caller keeps ownership of the memory, which is used only during run(). A row pitch of 0 means that
  // there are no gaps between rows.
  Plane input(const void* pixels, std::size_t pixel_bytes, std::size_t row_pitch = 0);
  Plane output(void* pixels, std::size_t pixel_bytes, std::size_t row_pitch = 0);
  Plane intermediate(std::size_t pixel_bytes);

  // Each plane must be written by exactly one pass, which is added before the passes that read it. The
  // pipeline retains the kernel.
  void add(Pass pass);

  [[nodiscard]] std::uint64_t least_budget() const;
  // What run() would do on the queue's device, as text for people.
  [[nodiscard]] std::string describe_plan(cl_command_queue queue, std::uint64_t budget = kNoBudget) const;
  // Plans a run without starting it. A run with the same budget then reuses the plan.
  [[nodiscard]] Estimate estimate(cl_command_queue queue, std::uint64_t budget = kNoBudget);
  // Runs the kernels in `queue`. However it ends, none of its work is left running, and its memory is freed.
  RunResult run(cl_command_queue queue, const RunOptions& options = {});

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace backstall
