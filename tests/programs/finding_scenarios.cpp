// Scenarios for the findings. Each has one kind of waste, or something that only looks like waste.

#include <algorithm>
#include <array>
#include <atomic>
#include <thread>

#include "scenario.hpp"

namespace scenario {
namespace {

using Triple = std::array<std::size_t, 3>;

// tiles image|rectangle|band COLUMNS ROWS HALO BLOCKING IMAGES: uploads 600x480 images in tiles, with 16-byte
// pixels.
SCENARIO(tiles) {
  constexpr std::size_t kWidth = 600;
  constexpr std::size_t kHeight = 480;
  constexpr std::size_t kPixel = 16;
  const std::size_t halo = number(3);
  const auto blocking = static_cast<cl_bool>(number(4));
  const bool is_image = word(0) == "image";
  const auto filter = session.kernel(
      is_image ? "kernel void filter(read_only image2d_t in) {}" : "kernel void filter(global float4* in) {}",
      "filter");
  const Buffer tile = is_image ? session.image(kWidth, kHeight) : session.buffer(kWidth * kHeight * kPixel);
  const auto cut = [halo](std::size_t length, std::size_t parts, std::size_t part) {
    const std::size_t first = length / parts * part - std::min(length / parts * part, halo);
    return std::pair(first, std::min(length, length / parts * (part + 1) + halo) - first);
  };
  std::vector<std::vector<char>> images;
  for (std::size_t pass = 0; pass < number(5); ++pass) {
    const std::vector<char>& host = images.emplace_back(pattern(kWidth * kHeight * kPixel, pass));
    for (std::size_t i = 0; i < number(1) * number(2); ++i) {
      const auto [x, width] = cut(kWidth, number(1), i / number(2));
      const auto [y, height] = cut(kHeight, number(2), i % number(2));
      const Triple zero{};
      const Triple size{width, height, 1};
      const char* start = &host[(y * kWidth + x) * kPixel];
      if (is_image) {
        check(clEnqueueWriteImage(session.queue(), tile.get(), blocking, zero.data(), size.data(),
                                  kWidth * kPixel, 0, start, 0, nullptr, nullptr));
      } else if (word(0) == "rectangle") {
        check(clEnqueueWriteBufferRect(session.queue(), tile.get(), blocking, zero.data(),
                                       Triple{x * kPixel, y, 0}.data(),
                                       Triple{width * kPixel, height, 1}.data(), 0, 0, kWidth * kPixel, 0,
                                       host.data(), 0, nullptr, nullptr));
      } else {
        check(clEnqueueWriteBuffer(session.queue(), tile.get(), blocking, 0, height * kWidth * kPixel, start,
                                   0, nullptr, nullptr));
      }
      set_arguments(filter.get(), tile.get());
      check(clEnqueueNDRangeKernel(session.queue(), filter.get(), 2, nullptr, size.data(),
                                   Triple{1, 1, 1}.data(), 0, nullptr, nullptr));
    }
  }
  check(clFinish(session.queue()));
}

// Each upload differs from the others in one byte, which Backstall's sampled hash does not cover.
SCENARIO(nearly_repeated_uploads) {
  std::vector<char> host = pattern(16 * kMebibyte);
  const Buffer data = session.buffer(host.size());
  for (char round = 0; round < 20; ++round) {
    host[12345] = round;
    check(clEnqueueWriteBuffer(session.queue(), data.get(), CL_TRUE, 0, host.size(), host.data(), 0, nullptr,
                               nullptr));
  }
}

// Like nearly_repeated_uploads, but the first few uploads are equal.
SCENARIO(uploads_change_after_a_warm_up) {
  std::vector<char> host = pattern(16 * kMebibyte);
  const Buffer data = session.buffer(host.size());
  for (char round = 0; round < 40; ++round) {
    host[12345] = std::max<char>(round, 2);
    check(clEnqueueWriteBuffer(session.queue(), data.get(), CL_TRUE, 0, host.size(), host.data(), 0, nullptr,
                               nullptr));
  }
}

// trips same|changed: reads without blocking, waits, and uploads the result.
SCENARIO(trips) {
  std::vector<char> host = pattern(16 * kMebibyte);
  const Buffer data = session.buffer(host.size());
  for (char round = 0; round < 20; ++round) {
    check(clEnqueueFillBuffer(session.queue(), data.get(), &round, 1, 0, host.size(), 0, nullptr, nullptr));
    check(clEnqueueReadBuffer(session.queue(), data.get(), CL_FALSE, 0, host.size(), host.data(), 0, nullptr,
                              nullptr));
    check(clFinish(session.queue()));
    if (word(0) == "changed") host[12345] = -1;
    check(clEnqueueWriteBuffer(session.queue(), data.get(), CL_TRUE, 0, host.size(), host.data(), 0, nullptr,
                               nullptr));
  }
}

// leaves_events LAUNCHES EVERY: leaks the event of one launch in EVERY.
SCENARIO(leaves_events) {
  const Buffer data = session.buffer(sizeof(float));
  for (std::size_t i = 0; i < number(0); ++i) {
    cl_event event = nullptr;
    session.enqueue_work(data, 0, &event);
    if (i % number(1) != 0) check(clReleaseEvent(event));
  }
  check(clFinish(session.queue()));
}

// Creates many buffers at the start, uses them throughout, and never releases them.
SCENARIO(leaves_its_working_set) {
  std::vector<Buffer> buffers(50);
  for (Buffer& buffer : buffers) buffer = session.buffer(kMebibyte);
  for (std::size_t i = 0; i < 500; ++i) session.enqueue_work(buffers[i % buffers.size()], 0);
  check(clFinish(session.queue()));
  for (Buffer& buffer : buffers) std::ignore = buffer.release();
}

// No kernel can start before the last of the six buffers has been made and released.
SCENARIO(runs_ahead) {
  const Event gate(clCreateUserEvent(session.context(), nullptr));
  cl_event handle = gate.get();
  check(clEnqueueBarrierWithWaitList(session.queue(), 1, &handle, nullptr));
  for (int pass = 0; pass < 6; ++pass) session.enqueue_work(session.buffer(16 * kMebibyte), 0);
  // The model treats a command that ends within microseconds of an allocation as having ended before it.
  pause(5);
  check(clSetUserEventStatus(handle, CL_COMPLETE));
  check(clFinish(session.queue()));
}

// makes_contexts leaky|tidy: each round has a context of its own, and may forget one event.
SCENARIO(makes_contexts) {
  for (int round = 0; round < 8; ++round) {
    Session own;
    cl_event event = nullptr;
    own.enqueue_work(own.buffer(sizeof(float)), 0, &event);
    check(clFinish(own.queue()));
    if (word(0) == "tidy") check(clReleaseEvent(event));
  }
}

// Each upload has other bytes, but only once the map before it has run.
SCENARIO(uploads_from_queued_maps) {
  constexpr std::size_t kSize = 8 * kMebibyte;
  const Buffer source = session.buffer(kSize);
  const Buffer destination = session.buffer(kSize);
  cl_event start = clCreateUserEvent(session.context(), nullptr);
  const Event owned_start(start);
  check(clEnqueueBarrierWithWaitList(session.queue(), 1, &start, nullptr));
  for (cl_int round = 0; round < 12; ++round) {
    check(clEnqueueFillBuffer(session.queue(), source.get(), &round, sizeof round, 0, kSize, 0, nullptr,
                              nullptr));
    void* view = clEnqueueMapBuffer(session.queue(), source.get(), CL_FALSE, CL_MAP_READ, 0, kSize, 0,
                                    nullptr, nullptr, nullptr);
    check(clEnqueueWriteBuffer(session.queue(), destination.get(), CL_FALSE, 0, kSize, view, 0, nullptr,
                               nullptr));
    check(clEnqueueUnmapMemObject(session.queue(), source.get(), view, 0, nullptr, nullptr));
  }
  check(clSetUserEventStatus(start, CL_COMPLETE));
  check(clFinish(session.queue()));
}

// holds_buffer with-address|plain: no call names the large buffer, but a kernel could reach it by its
// address.
SCENARIO(holds_buffer) {
  constexpr cl_mem_properties kDevicePrivateAddress = 0x5000;  // From cl_ext_buffer_device_address.
  const std::array<cl_mem_properties, 3> list{word(0) == "with-address" ? kDevicePrivateAddress : 0, CL_TRUE,
                                              0};
  const Buffer large(clCreateBufferWithProperties(session.context(), list.data(), CL_MEM_READ_WRITE,
                                                  64 * kMebibyte, nullptr, nullptr));
  session.enqueue_work(session.buffer(sizeof(float)), 0);
  check(clFinish(session.queue()));
}

SCENARIO(churns_kernels) {
  const auto program = session.build("kernel void brief() {}");
  for (int i = 0; i < 200000; ++i)
    const Owned<cl_kernel> kernel(clCreateKernel(program.get(), "brief", nullptr));
}

SCENARIO(builds_different_programs) {
  for (int i = 0; i < 3; ++i)
    std::ignore = session.build(("kernel void variant" + std::to_string(i) + "() {}").c_str());
}

SCENARIO(writes_behind_kernels) {
  std::vector<char> host(4096);
  const Buffer data = session.buffer(host.size());
  for (int i = 0; i < 10; ++i) {
    session.enqueue_work(data, 20);
    check(clEnqueueWriteBuffer(session.queue(), data.get(), CL_FALSE, 0, host.size(), host.data(), 0, nullptr,
                               nullptr));
    session.sleep_until_done();
  }
}

SCENARIO(paces_itself) {
  const Buffer data = session.buffer(sizeof(float));
  for (int frame = 0; frame < 40; ++frame) {
    session.enqueue_work(data, 2);
    check(clFinish(session.queue()));
    pause(14);
  }
}

// The program has a spinning thread and busy callbacks. Neither must be blamed on the driver.
SCENARIO(burns_cpu_itself) {
  std::jthread spinner([](const std::stop_token& stop) {
    while (!stop.stop_requested()) std::this_thread::yield();
  });
  const Buffer data = session.buffer(sizeof(float));
  std::atomic<int> called{0};
  for (int i = 0; i < 4; ++i) {
    cl_event event = nullptr;
    session.enqueue_work(data, 20, &event);
    const Event owned(event);
    const auto burn = [](cl_event, cl_int, void* count) {
      work_on_host(100);
      ++*static_cast<std::atomic<int>*>(count);
    };
    check(clSetEventCallback(event, CL_COMPLETE, burn, &called));
    while (called <= i) pause(5);
  }
}

SCENARIO(shares_memory) {
  void* shared = clSVMAlloc(session.context(), CL_MEM_READ_WRITE, 64 * kMebibyte, 0);
  session.enqueue_work(session.buffer(kMebibyte), 0);
  check(clFinish(session.queue()));
  clSVMFree(session.context(), shared);
}

}  // namespace
}  // namespace scenario
