// Scenarios whose results the fix `transfers` must not change.

#include <algorithm>
#include <array>
#include <cstring>
#include <thread>

#include "scenario.hpp"

namespace scenario {
namespace {

using Triple = std::array<std::size_t, 3>;
constexpr std::size_t kLarge = 12 * kMebibyte + 13;

// Prints whether the transfer's event looks like that of a single command that lasted for most of the call.
template <class Transfer>
void describe_event(Transfer&& transfer) {
  cl_event event = nullptr;
  const double start = seconds_now();
  check(transfer(&event));
  const double call_time = seconds_now() - start;
  const Event owned(event);
  say("type", info<cl_command_type>(clGetEventInfo, event, CL_EVENT_COMMAND_TYPE));
  say("status", info<cl_int>(clGetEventInfo, event, CL_EVENT_COMMAND_EXECUTION_STATUS));
  std::array<cl_ulong, 4> times{};
  for (cl_uint i = 0; i < times.size(); ++i)
    times.at(i) = info<cl_ulong>(clGetEventProfilingInfo, event, CL_PROFILING_COMMAND_QUEUED + i);
  say("in order", times[0] <= times[1] && times[1] <= times[2] && times[2] <= times[3] ? 1 : 0);
  std::fprintf(stderr, "share %f\n", static_cast<double>(times[3] - times[0]) / 1e9 / call_time);
}

SCENARIO(moves_a_buffer) {
  const auto queue = session.new_queue(CL_QUEUE_PROFILING_ENABLE);
  const std::vector<char> source = pattern(4 * kLarge);
  std::vector<char> copy(source.size() + 2, 9);
  const Buffer data = session.buffer(source.size() + 100);
  for (int i = 0; i < 3; ++i) {
    describe_event([&](cl_event* event) {
      return clEnqueueWriteBuffer(queue.get(), data.get(), CL_TRUE, 7, source.size(), source.data(), 0,
                                  nullptr, event);
    });
    describe_event([&](cl_event* event) {
      return clEnqueueReadBuffer(queue.get(), data.get(), CL_TRUE, 7, source.size(), &copy[1], 0, nullptr,
                                 event);
    });
  }
  say_hash("copy", copy);
}

// The host's rows have padding, which a transfer must not touch.
SCENARIO(moves_rectangles) {
  struct Shape {
    Triple region;
    std::size_t device_row_pitch;
    std::size_t host_row_pitch;
  };
  for (const Shape& shape : {Shape{{5001, 2000, 1}, 5100, 9000}, Shape{{1000, 100, 90}, 0, 1003},
                             Shape{{3 * kMebibyte + 5, 3, 1}, 0, 4 * kMebibyte}}) {
    const auto [width, height, depth] = shape.region;
    const std::size_t host_slice = shape.host_row_pitch * (height + 2);
    const std::vector<char> source = pattern(host_slice * (depth + 1));
    std::vector<char> copy(source.size(), 9);
    const std::size_t size = (std::max(width, shape.device_row_pitch) * height + 64) * (depth + 1);
    const Buffer data =
        session.buffer(size, CL_MEM_READ_WRITE | CL_MEM_COPY_HOST_PTR, pattern(size, 2).data());
    const Triple origin{32, 0, 0};
    const Triple host_origin{3, 1, 1};
    check(clEnqueueWriteBufferRect(session.queue(), data.get(), CL_TRUE, origin.data(), host_origin.data(),
                                   shape.region.data(), shape.device_row_pitch, 0, shape.host_row_pitch,
                                   host_slice, source.data(), 0, nullptr, nullptr));
    check(clEnqueueReadBufferRect(session.queue(), data.get(), CL_TRUE, origin.data(), host_origin.data(),
                                  shape.region.data(), shape.device_row_pitch, 0, shape.host_row_pitch,
                                  host_slice, copy.data(), 0, nullptr, nullptr));
    say_hash("device", read_all(session.queue(), data, size));
    say_hash("copy", copy);
  }
}

SCENARIO(moves_images) {
  constexpr std::size_t kPixel = 16;
  const cl_image_format format{CL_RGBA, CL_FLOAT};
  for (const cl_image_desc& shape : {cl_image_desc{CL_MEM_OBJECT_IMAGE2D, 1100, 700},
                                     cl_image_desc{CL_MEM_OBJECT_IMAGE3D, 110, 70, 100}}) {
    const Buffer pixels(clCreateImage(session.context(), 0, &format, &shape, nullptr, nullptr));
    const bool is_flat = shape.image_depth == 0;
    const Triple origin{5, 3, is_flat ? 0U : 2U};
    const Triple region{shape.image_width - 9, shape.image_height - 4, is_flat ? 1 : shape.image_depth - 3};
    const std::size_t row_pitch = 2 * shape.image_width * kPixel;
    const std::size_t slice_pitch = is_flat ? 0 : row_pitch * shape.image_height;
    const std::vector<char> source = pattern(row_pitch * shape.image_height * region[2]);
    std::vector<char> copy(source.size(), 9);
    check(clEnqueueWriteImage(session.queue(), pixels.get(), CL_TRUE, origin.data(), region.data(), row_pitch,
                              slice_pitch, source.data(), 0, nullptr, nullptr));
    check(clEnqueueReadImage(session.queue(), pixels.get(), CL_TRUE, origin.data(), region.data(), row_pitch,
                             slice_pitch, copy.data(), 0, nullptr, nullptr));
    say_hash("copy", copy);
  }
}

// fills_the_source_late queue|list: the source of a write is filled by a read that is still queued.
SCENARIO(fills_the_source_late) {
  const auto other_queue = session.new_queue();
  const bool by_list = word(0) == "list";
  cl_command_queue reader = by_list ? other_queue.get() : session.queue();
  const Buffer from =
      session.buffer(kLarge, CL_MEM_READ_WRITE | CL_MEM_COPY_HOST_PTR, pattern(kLarge).data());
  const Buffer to = session.buffer(kLarge);
  const Buffer scratch = session.buffer(sizeof(float));
  std::vector<char> host(kLarge);
  cl_event read = nullptr;
  session.enqueue_work(scratch, 50, nullptr, reader);
  check(clEnqueueReadBuffer(reader, from.get(), CL_FALSE, 0, kLarge, host.data(), 0, nullptr, &read));
  const Event owned(read);
  check(clFlush(reader));
  check(clEnqueueWriteBuffer(session.queue(), to.get(), CL_TRUE, 0, kLarge, host.data(), by_list ? 1 : 0,
                             by_list ? &read : nullptr, nullptr));
  say("arrived", read_all(session.queue(), to, kLarge) == pattern(kLarge) ? 1 : 0);
}

// Each round uploads without blocking and waits at once, then does the same for a download behind a kernel.
SCENARIO(waits_for_each_copy) {
  const auto queue = session.new_queue(CL_QUEUE_PROFILING_ENABLE);
  const Buffer data = session.buffer(kLarge);
  std::vector<char> source = pattern(kLarge);
  std::vector<char> copy(kLarge);
  for (int round = 0; round < 12; ++round) {
    source[static_cast<std::size_t>(round) * kMebibyte + 4] ^= 1;
    describe_event([&](cl_event* event) {
      check(clEnqueueWriteBuffer(queue.get(), data.get(), CL_FALSE, 0, kLarge, source.data(), 0, nullptr,
                                 event));
      return clWaitForEvents(1, event);
    });
    session.enqueue_work(data, 0, nullptr, queue.get());
    check(
        clEnqueueReadBuffer(queue.get(), data.get(), CL_FALSE, 0, kLarge, copy.data(), 0, nullptr, nullptr));
    check(clFinish(queue.get()));
    say_hash("copy", copy);
  }
}

// The contents must be taken before the call returns, and no query may show how.
SCENARIO(copies_at_creation) {
  constexpr std::size_t kSide = 800;
  const cl_image_format format{CL_RGBA, CL_FLOAT};
  const cl_image_desc shape{CL_MEM_OBJECT_IMAGE2D, kSide, kSide};
  std::vector<char> source = pattern(kLarge);
  const Buffer data = session.buffer(kLarge, CL_MEM_READ_WRITE | CL_MEM_COPY_HOST_PTR, source.data());
  // PoCL reports a default access flag only for an object that was given no flags at all.
  const Buffer without_access_flag = session.buffer(kLarge, CL_MEM_COPY_HOST_PTR, source.data());
  const Buffer pixels(clCreateImage(session.context(), CL_MEM_READ_ONLY | CL_MEM_COPY_HOST_PTR, &format,
                                    &shape, source.data(), nullptr));
  std::ranges::fill(source, 0);
  const cl_buffer_region part{0, 1024};
  const Buffer view(clCreateSubBuffer(data.get(), 0, CL_BUFFER_CREATE_TYPE_REGION, &part, nullptr));
  for (const Buffer* object : {&data, &without_access_flag, &pixels, &view}) {
    say("flags", static_cast<long long>(info<cl_mem_flags>(clGetMemObjectInfo, object->get(), CL_MEM_FLAGS)));
    say("has a host pointer",
        info<void*>(clGetMemObjectInfo, object->get(), CL_MEM_HOST_PTR) != nullptr ? 1 : 0);
  }
  say("row pitch",
      static_cast<long long>(info<std::size_t>(clGetImageInfo, pixels.get(), CL_IMAGE_ROW_PITCH)));
  const Triple origin{};
  const Triple region{kSide, kSide, 1};
  check(clEnqueueReadImage(session.queue(), pixels.get(), CL_TRUE, origin.data(), region.data(), 0, 0,
                           source.data(), 0, nullptr, nullptr));
  say_hash("pixels", source);
  say_hash("data", read_all(session.queue(), data, kLarge));
}

// writes_with OBSTACLE: makes one large write that must not be staged because of that obstacle. With
// "nothing", it may be staged.
SCENARIO(writes_with) {
  const std::string& obstacle = word(0);
  std::vector<char> host = pattern(kLarge);
  std::vector<char> storage(kLarge);
  const auto queue =
      session.new_queue(obstacle == "out-of-order" ? CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE : 0);
  const Buffer data = obstacle == "host-pointer" ? session.buffer(kLarge, CL_MEM_USE_HOST_PTR, storage.data())
                                                 : session.buffer(kLarge);
  const PinnedBytes mapped(session, kLarge);
  char* source = obstacle == "mapped" ? mapped.bytes().data() : host.data();
  if (obstacle == "shared")
    source = static_cast<char*>(clSVMAlloc(session.context(), CL_MEM_READ_WRITE, kLarge, 0));
  std::memmove(source, host.data(), kLarge);
  if (obstacle == "other-thread") std::jthread([&] { session.enqueue_work(data, 0, nullptr, queue.get()); });
  check(clEnqueueWriteBuffer(queue.get(), data.get(), obstacle == "non-blocking" ? CL_FALSE : CL_TRUE, 0,
                             kLarge, source, 0, nullptr, nullptr));
  check(clFinish(queue.get()));
  say_hash("start", read_all(queue.get(), data, kMebibyte / 32));
}

}  // namespace
}  // namespace scenario
