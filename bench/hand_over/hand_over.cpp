// Acquires, releases and finishes in a loop, and prints what a round cost.
//
//   bench-hand-over pixels|textures|kernel ROUNDS PER-SECOND
//
// pixels is a 1600x1200 pixel buffer, textures are two of that size in RGBA32F, and kernel is those with a
// kernel that reads one and writes the other. If PER-SECOND is 0, the loop does not pause.

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <stdexcept>
#include <thread>

#include "gl/support/gl_context.hpp"
#include "gl/support/gl_sharing.hpp"

namespace example {
namespace {

constexpr int kWidth = 1600;
constexpr int kHeight = 1200;
constexpr const char* kHalve = R"(
kernel void halve(read_only image2d_t from, write_only image2d_t to) {
  int2 at = (int2)(get_global_id(0), get_global_id(1));
  write_imagef(to, at, read_imagef(from, at) / 2);
})";

std::vector<std::string> words;

template <class Round>
void time_rounds(const Session& session, Round&& round) {
  const int rounds = std::max(std::stoi(words[1]), 1);
  const int per_second = std::stoi(words[2]);
  glFinish();
  for (int warm_up = 0; warm_up < 12; ++warm_up) round();
  std::vector<double> times;
  const double start = seconds_now();
  const double cpu_start = cpu_seconds_now();
  auto due = std::chrono::steady_clock::now();
  for (int i = 0; i < rounds; ++i) {
    const double before = seconds_now();
    round();
    times.push_back(seconds_now() - before);
    if (per_second > 0)
      std::this_thread::sleep_until(due += std::chrono::nanoseconds(1'000'000'000 / per_second));
  }
  const double wall = seconds_now() - start;
  const double cpu = cpu_seconds_now() - cpu_start;
  std::ranges::sort(times);
  std::fprintf(stderr, "%s\n", session.device_name().c_str());
  std::printf("{\"each_s\": %.9f, \"median_s\": %.9f, \"cpu_share\": %.4f}\n", wall / rounds,
              times[times.size() / 2], cpu / wall);
}

void hand_over_pixels(const Session& session) {
  const GlObject pixels = gl_buffer(GL_PIXEL_UNPACK_BUFFER, 4 * kWidth * kHeight);
  const Buffer shared = share_buffer(session, pixels);
  time_rounds(session, [&] {
    acquire(session, {shared.get()});
    release(session, {shared.get()});
    check(clFinish(session.queue()));
  });
}

void hand_over_textures(const Session& session, bool launches) {
  const GlObject source = gl_texture_2d(GL_RGBA32F, kWidth, kHeight);
  const GlObject source_frame = gl_framebuffer(source);
  glClearColor(1, 1, 1, 1);
  glClear(GL_COLOR_BUFFER_BIT);
  const GlObject target = gl_texture_2d(GL_RGBA32F, kWidth, kHeight);
  const GlObject target_frame = gl_framebuffer(target);
  const Buffer from = share_texture(session, source);
  const Buffer to = share_texture(session, target);
  const auto kernel = session.kernel(kHalve, "halve");
  set_arguments(kernel.get(), from.get(), to.get());
  const std::size_t size[] = {kWidth, kHeight};
  time_rounds(session, [&] {
    acquire(session, {from.get(), to.get()});
    if (launches)
      check(clEnqueueNDRangeKernel(session.queue(), kernel.get(), 2, nullptr, size, nullptr, 0, nullptr,
                                   nullptr));
    release(session, {from.get(), to.get()});
    check(clFinish(session.queue()));
  });
  float corner = 0;
  glReadPixels(kWidth - 1, kHeight - 1, 1, 1, GL_RED, GL_FLOAT, &corner);
  if (launches && corner != 0.5F) throw std::runtime_error("the kernel's result did not reach OpenGL");
}

void measure() {
  if (words.size() != 3)
    throw std::runtime_error("usage: bench-hand-over pixels|textures|kernel ROUNDS PER-SECOND");
  const GlContext gl;
  const Session session(gl.cl_properties());
  if (words[0] == "pixels") {
    hand_over_pixels(session);
  } else {
    hand_over_textures(session, words[0] == "kernel");
  }
}

}  // namespace
}  // namespace example

int main(int count, char** arguments) {
  example::words.assign(arguments + 1, arguments + count);
  return example::run_main(example::measure);
}
