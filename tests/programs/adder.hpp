// A round of OpenCL work with a result, which many threads can do at once.

#pragma once

#include <numeric>

#include "scenario.hpp"

namespace scenario {

inline constexpr const char* kAddSource =
    "kernel void add(global char* bytes, char n) { bytes[get_global_id(0)] += n; }";

// Makes a buffer, fills it, launches once, reads it back and releases it. Returns the sum of its bytes.
inline long long add_on_device(const Session& session, cl_command_queue queue, cl_kernel kernel,
                               std::size_t size, unsigned seed) {
  const std::size_t items = 64;
  const std::vector<char> input = pattern(size, seed);
  const Buffer data = session.buffer(size);
  check(clEnqueueWriteBuffer(queue, data.get(), CL_TRUE, 0, size, input.data(), 0, nullptr, nullptr));
  set_arguments(kernel, data.get(), static_cast<char>(seed % 32));
  cl_event event = nullptr;
  check(clEnqueueNDRangeKernel(queue, kernel, 1, nullptr, &items, &items, 0, nullptr, &event));
  const Event done(event);
  check(clWaitForEvents(1, &event));
  const std::vector<char> output = read_all(queue, data, size);
  return std::accumulate(output.begin(), output.end(), 0LL);
}

// A queue and a kernel for one thread.
class Adder {
 public:
  Adder(const Session& session, cl_program program)
      : session_(session), queue_(session.new_queue()), kernel_(clCreateKernel(program, "add", nullptr)) {}

  [[nodiscard]] long long add(std::size_t size, unsigned seed) const {
    return add_on_device(session_, queue_.get(), kernel_.get(), size, seed);
  }

 private:
  const Session& session_;
  Owned<cl_command_queue> queue_;
  Owned<cl_kernel> kernel_;
};

}  // namespace scenario
