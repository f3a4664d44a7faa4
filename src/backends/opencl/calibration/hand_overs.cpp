#include "backends/opencl/calibration/hand_overs.hpp"

#include <array>
#include <span>
#include <stdexcept>

#include "backends/opencl/api/handle.hpp"
#include "backends/opencl/api/info.hpp"
#include "backends/opencl/calibration/frame_loop.hpp"
#include "backends/opencl/calibration/offscreen_gl.hpp"
#include "backends/opencl/calibration/timing.hpp"

namespace backstall::opencl::calibration {
namespace {

// False if the driver refuses the textures.
bool time_pair(const api::Table& cl, const OffscreenGl& gl, cl_command_queue queue, int width, bool writes,
               HandOvers& result) {
  constexpr cl_GLenum kTexture2d = 0x0DE1;
  constexpr std::array<float, 4> kBlack{};
  constexpr std::array<std::size_t, 3> kOrigin{};
  constexpr std::array<std::size_t, 3> kOneTexel{1, 1, 1};
  const int height = width * 3 / 4;
  auto* context = api::info<cl_context>(cl.clGetCommandQueueInfo, CL_QUEUE_CONTEXT, queue);
  const auto share = [&] {
    return api::Memory(cl, cl.clCreateFromGLTexture(context, CL_MEM_READ_WRITE, kTexture2d, 0,
                                                    gl.texture(width, height), nullptr));
  };
  const std::array owned{share(), share()};
  const std::array pair{owned[0].get(), owned[1].get()};
  if (!owned[0] || !owned[1]) return false;
  const auto hand_over = [&] {
    check_step(cl.clEnqueueAcquireGLObjects(queue, pair.size(), pair.data(), 0, nullptr, nullptr),
               "an acquire");
    for (cl_mem image : std::span(pair).first(writes ? pair.size() : 0))
      check_step(cl.clEnqueueFillImage(queue, image, kBlack.data(), kOrigin.data(), kOneTexel.data(), 0,
                                       nullptr, nullptr),
                 "a fill");
    check_step(cl.clEnqueueReleaseGLObjects(queue, pair.size(), pair.data(), 0, nullptr, nullptr),
               "a release");
    check_step(cl.clFinish(queue), "a wait");
  };
  const std::uint64_t bytes = pair.size() * sizeof kBlack * width * height;
  if (gl.swap_buffers) {
    time_in_frame_loop(gl, hand_over, bytes, result);
  } else {
    const Nanos time = median_time(15, hand_over);
    result.samples.push_back({bytes, time, time});
  }
  return true;
}

}  // namespace

HandOvers::Cost HandOvers::cost() const {
  if (samples.back().time < kMillisecond) return Cost::kNegligible;
  return samples.back().time >= 2 * samples.front().time ? Cost::kCopy : Cost::kFixedDelay;
}

HandOvers time_hand_overs(const api::Table& cl, cl_device_id device, bool writes) {
  const std::optional<OffscreenGl> gl = OffscreenGl::open();
  if (!gl) return {};
  HandOvers result{gl->window_system};
  if (gl->swap_buffers) result.renderer = gl->renderer();
  std::vector<cl_context_properties> properties = gl->properties;
  properties.insert(properties.end(),
                    {CL_CONTEXT_PLATFORM,
                     api::info<cl_context_properties>(cl.clGetDeviceInfo, CL_DEVICE_PLATFORM, device), 0});
  const api::Context context(cl,
                             cl.clCreateContext(properties.data(), 1, &device, nullptr, nullptr, nullptr));
  if (!context) return result;
  cl_int status = CL_SUCCESS;
  const api::Queue queue(cl, cl.clCreateCommandQueue(context.get(), device, 0, &status));
  check_step(status, "making a queue");
  for (const int width : {200, 800, 1600}) {
    if (!time_pair(cl, *gl, queue.get(), width, writes, result)) break;
  }
  if (gl->swap_buffers && !result.samples.empty()) measure_ticks(result);
  if (result.samples.size() == 1) throw std::runtime_error("the driver shares only the smallest textures");
  return result;
}

}  // namespace backstall::opencl::calibration
