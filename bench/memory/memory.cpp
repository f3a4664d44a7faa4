// Measures a device's memory for bench/library.py. Each measurement prints one JSON object.

#include <fmt/core.h>

#include <algorithm>

#include "library/programs/diffuse/device.hpp"
#include "library/programs/isosurface/context.hpp"

#include "backstall/opengl_scratch.hpp"
#include "platform/clock.hpp"

namespace {

using namespace backstall;

constexpr std::size_t kBytes = 512 << 20;

// The rate of a copy on the device, counting both the bytes read and the bytes written.
void bandwidth(const std::string& wish) {
  constexpr int kCopies = 50;
  const diffuse::Device device(wish);
  const opencl::api::Memory source = device.buffer(kBytes);
  const opencl::api::Memory target = device.buffer(kBytes);
  Nanos best = INT64_MAX;
  for (int round = 0; round < 4; ++round) {
    const Nanos start = platform::monotonic_time();
    for (int copy = 0; copy < kCopies; ++copy) {
      diffuse::check(device.cl().clEnqueueCopyBuffer(device.queue(), source.get(), target.get(), 0, 0, kBytes,
                                                     0, nullptr, nullptr),
                     "copy");
    }
    diffuse::check(device.cl().clFinish(device.queue()), "copy");
    best = std::min(best, platform::monotonic_time() - start);
  }
  fmt::print("{{\"bytes_per_s\": {}}}\n", 2.0 * kCopies * kBytes / to_seconds(best));
}

// The memory in use by the driver's own count: with one block, with a larger one in its place, and with none.
void returned(const std::string& wish) {
  const isosurface::Context context(wish);
  if (!epoxy_has_gl_extension("GL_NVX_gpu_memory_info")) return fmt::print("{{}}\n");
  OpenGlScratch scratch(isosurface::Context::function);
  const auto available = [&] {
    scratch.finish();
    GLint kibibytes = 0;
    glGetIntegerv(GL_GPU_MEMORY_INFO_CURRENT_AVAILABLE_VIDMEM_NVX, &kibibytes);
    return std::int64_t{kibibytes} * 1024;
  };
  const std::int64_t before = available();
  const auto use = [&](std::size_t bytes) {
    const Scratch::Block block = scratch.take(bytes);
    const BufferRange range = scratch.pass({writes(block)}).front();
    glBindBuffer(GL_COPY_WRITE_BUFFER, range.buffer);
    glClearBufferSubData(GL_COPY_WRITE_BUFFER, GL_R32UI, range.offset, range.size, GL_RED_INTEGER,
                         GL_UNSIGNED_INT, nullptr);
    return before - available();
  };
  const Nanos first = platform::monotonic_time();
  use(kBytes / 2);
  const Nanos second = platform::monotonic_time();
  const std::int64_t peak = use(kBytes);
  const Nanos start = platform::monotonic_time();
  scratch.trim();
  const std::int64_t left = before - available();
  fmt::print(
      "{{\"live_bytes\": {}, \"peak_bytes\": {}, \"left_bytes\": {}, \"take_s\": {}, \"trim_s\": {}}}\n",
      kBytes, peak, left, to_seconds(second - first), to_seconds(platform::monotonic_time() - start));
}

}  // namespace

int main(int count, char** words) try {
  if (count != 3) throw Error("usage: bench-memory bandwidth|returned DEVICE");
  (words[1] == std::string("bandwidth") ? bandwidth : returned)(words[2]);
} catch (const std::exception& error) {
  fmt::print(stderr, "{}\n", error.what());
  return 1;
}
