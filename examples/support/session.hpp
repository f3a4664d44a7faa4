// The OpenCL set-up that the examples, the benchmarks and the tests' programs share.

#pragma once

#define CL_TARGET_OPENCL_VERSION 300
#define CL_USE_DEPRECATED_OPENCL_1_2_APIS
#include <CL/cl.h>

#include <memory>
#include <span>
#include <string>
#include <vector>

namespace example {

inline constexpr std::size_t kMebibyte = 1 << 20;
inline constexpr std::size_t kGroupSize = 64;

// Throws unless the status is CL_SUCCESS.
void check(cl_int status);

struct Release {
  void operator()(cl_context context) const { clReleaseContext(context); }
  void operator()(cl_command_queue queue) const { clReleaseCommandQueue(queue); }
  void operator()(cl_program program) const { clReleaseProgram(program); }
  void operator()(cl_kernel kernel) const { clReleaseKernel(kernel); }
  void operator()(cl_mem memory) const { clReleaseMemObject(memory); }
  void operator()(cl_event event) const { clReleaseEvent(event); }
};
template <class Handle>
using Owned = std::unique_ptr<std::remove_pointer_t<Handle>, Release>;
using Buffer = Owned<cl_mem>;
using Event = Owned<cl_event>;

double seconds_now();
double cpu_seconds_now();
// Keeps this thread busy for that much CPU time.
void work_on_host(double milliseconds);
// Sleeps for about 200 microseconds, or for as little more as the system can.
void sleep_briefly();

// One device with a context and a queue: the first GPU, or else the first device.
// EXAMPLE_DEVICE=cpu or gpu insists on a kind.
class Session {
 public:
  // `sharing` is a list of context properties, with neither the platform nor the closing zero.
  explicit Session(std::vector<cl_context_properties> sharing = {});

  [[nodiscard]] cl_device_id device() const { return device_; }
  [[nodiscard]] cl_context context() const { return context_.get(); }
  [[nodiscard]] cl_command_queue queue() const { return queue_.get(); }
  [[nodiscard]] std::string device_name() const;

  [[nodiscard]] Owned<cl_command_queue> new_queue(cl_command_queue_properties properties = 0) const;
  [[nodiscard]] Buffer buffer(std::size_t bytes, cl_mem_flags flags = CL_MEM_READ_WRITE,
                              void* host = nullptr) const;
  // Four floats a pixel.
  [[nodiscard]] Buffer image(std::size_t width, std::size_t height) const;
  [[nodiscard]] Owned<cl_program> build(const char* source, const char* options = "") const;
  [[nodiscard]] Owned<cl_kernel> kernel(const char* source, const char* name, const char* options = "") const;

  void launch(const Owned<cl_kernel>& kernel, std::size_t items, std::size_t group = kGroupSize) const;

  // Enqueues a kernel that keeps the device busy for about that long, and uses `data`.
  void enqueue_work(const Buffer& data, double milliseconds, cl_event* event = nullptr,
                    cl_command_queue queue = nullptr);
  // The speed of the work kernel. It is measured at the first call, unless EXAMPLE_STEPS_PER_MS gives it.
  double steps_per_millisecond();
  [[nodiscard]] cl_kernel work_kernel() const { return work_.get(); }

  // Waits for the queue without spinning, whatever the driver's own wait does.
  void sleep_until_done(cl_command_queue queue = nullptr) const;

 private:
  cl_device_id device_;
  Owned<cl_context> context_;
  Owned<cl_command_queue> queue_;
  Owned<cl_kernel> work_;
  double steps_per_millisecond_ = 0;
};

// Host memory that the device reaches directly.
class PinnedBytes {
 public:
  PinnedBytes(const Session& session, std::size_t size);
  PinnedBytes(const PinnedBytes&) = delete;
  PinnedBytes& operator=(const PinnedBytes&) = delete;
  ~PinnedBytes();
  [[nodiscard]] std::span<char> bytes() const { return bytes_; }

 private:
  const Session& session_;
  Buffer buffer_;
  std::span<char> bytes_;
};

template <class... Values>
void set_arguments(cl_kernel kernel, const Values&... values) {
  cl_uint index = 0;
  // NOLINTNEXTLINE(bugprone-sizeof-expression): handles are pointers to structs.
  (check(clSetKernelArg(kernel, index++, sizeof(Values), &values)), ...);
}

// Ends the program with a message unless `word` is a whole number.
int number_from(const std::string& word);

// Runs `body`, and turns an exception into a message and a failing status.
int run_main(void (*body)());

}  // namespace example
