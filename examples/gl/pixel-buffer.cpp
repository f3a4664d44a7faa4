// A kernel draws a Julia set into a pixel buffer, which a window shows 60 times a second. On some drivers the
// acquire wakes a thread that then takes a whole core.
//
//   pixel-buffer [FRAMES] [WIDTH HEIGHT] [LAST-FRAME.ppm]

#include <chrono>
#include <cstdio>
#include <fstream>
#include <stdexcept>
#include <string>
#include <thread>

#include "support/gl_context.hpp"
#include "support/gl_sharing.hpp"

namespace example {
namespace {

constexpr const char* kJulia = R"(
kernel void julia(global uchar4* pixels, float time) {
  int x = get_global_id(0), y = get_global_id(1), width = get_global_size(0), height = get_global_size(1);
  float2 z = (float2)(2 * x + 1 - width, 2 * y + 1 - height) * (1.3f / height);
  float2 c = 0.7885f * (float2)(cos(time), sin(time));
  int steps = 0;
  for (; steps < 48 && dot(z, z) < 4; ++steps) z = (float2)(z.x * z.x - z.y * z.y, 2 * z.x * z.y) + c;
  float t = steps / 48.0f, u = 1 - t;
  pixels[y * width + x] = convert_uchar4_sat(255 * (float4)(9 * u * t * t * t, 15 * u * u * t * t, 8 * u * u * u * t, 1));
})";

struct Options {
  int frames = 600;
  int width = 800;
  int height = 600;
  std::string picture;
} options;

// Reads the window's own framebuffer, so the picture is what the user sees.
void save_picture() {
  const auto row_bytes = 3 * static_cast<std::size_t>(options.width);
  std::string row(row_bytes, '\0');
  std::ofstream file(options.picture, std::ios::binary);
  file << "P6 " << options.width << ' ' << options.height << " 255\n";
  glBindFramebuffer(GL_READ_FRAMEBUFFER, 0);
  for (int y = options.height - 1; y >= 0; --y) {
    glReadPixels(0, y, options.width, 1, GL_RGB, GL_UNSIGNED_BYTE, row.data());
    file << row;
  }
  if (!file.flush()) throw std::runtime_error("cannot write " + options.picture);
}

void animate() {
  const auto& [frames, width, height, picture] = options;
  if (frames <= 0 || width <= 0 || height <= 0) throw std::runtime_error("counts and sizes must be positive");
  const GlContext gl({.width = width, .height = height, .title = "Pixel buffer"});
  const Session session(gl.cl_properties());
  const std::size_t size[] = {static_cast<std::size_t>(width), static_cast<std::size_t>(height)};
  const GlObject texture = gl_texture_2d(GL_RGBA8, width, height);
  const GlObject framebuffer = gl_framebuffer(texture);
  const GlObject pixels = gl_buffer(GL_PIXEL_UNPACK_BUFFER, 4 * size[0] * size[1]);
  const Buffer shared = share_buffer(session, pixels, CL_MEM_WRITE_ONLY);
  const auto kernel = session.kernel(kJulia, "julia");
  glBindFramebuffer(GL_DRAW_FRAMEBUFFER, 0);
  glFinish();

  const double start = seconds_now();
  const double cpu_start = cpu_seconds_now();
  auto due = std::chrono::steady_clock::now();
  bool open = true;
  for (int frame = 0; frame < frames && open; ++frame) {
    set_arguments(kernel.get(), shared.get(), 1.6F + static_cast<float>(frame) / 240);
    acquire(session, {shared.get()});
    check(clEnqueueNDRangeKernel(session.queue(), kernel.get(), 2, nullptr, size, nullptr, 0, nullptr,
                                 nullptr));
    release(session, {shared.get()});
    check(clFinish(session.queue()));

    // Binding the buffer again makes OpenCL's changes visible to GL.
    glBindBuffer(GL_PIXEL_UNPACK_BUFFER, pixels);
    glTexSubImage2D(GL_TEXTURE_2D, 0, 0, 0, width, height, GL_RGBA, GL_UNSIGNED_BYTE, nullptr);
    glBlitFramebuffer(0, 0, width, height, 0, 0, width, height, GL_COLOR_BUFFER_BIT, GL_NEAREST);
    if (frame == frames - 1 && !picture.empty()) save_picture();
    open = gl.swap();
    due = std::max(due + std::chrono::nanoseconds(1'000'000'000 / 60), std::chrono::steady_clock::now());
    std::this_thread::sleep_until(due);
    // GL must be done with the buffer before the next acquire. It has finished by now, so this is quick.
    glFinish();
  }
  check_gl();
  std::printf("{\"wall_s\": %.6f, \"cpu_s\": %.6f}\n", seconds_now() - start, cpu_seconds_now() - cpu_start);
}

}  // namespace
}  // namespace example

int main(int count, char** words) {
  if (count > 1) example::options.frames = example::number_from(words[1]);
  if (count > 3) {
    example::options.width = example::number_from(words[2]);
    example::options.height = example::number_from(words[3]);
  }
  if (count > 4) example::options.picture = words[4];
  return example::run_main(example::animate);
}
