// Scenarios whose results the fix `pool` must not change.

#include <CL/cl_icd.h>

#include <algorithm>
#include <array>
#include <atomic>

#include "process_state.hpp"

namespace scenario {
namespace {

void fill(cl_command_queue queue, const Buffer& buffer, std::size_t size, char value) {
  check(clEnqueueFillBuffer(queue, buffer.get(), &value, 1, 0, size, 0, nullptr, nullptr));
}

long long count_of(const std::vector<char>& bytes, char value) { return std::ranges::count(bytes, value); }

// expects_zeros QUEUES: prints how many of its new objects held anything other than zeros.
SCENARIO(expects_zeros) {
  constexpr std::size_t kSize = 40 * kMebibyte + 3;
  const auto second_queue = number(0) > 1 ? session.new_queue() : nullptr;
  cl_command_queue reader = second_queue ? second_queue.get() : session.queue();
  int dirty = 0;
  for (int i = 0; i < 4; ++i) {
    const Buffer data = session.buffer(kSize);
    dirty += i > 0 && count_of(read_all(reader, data, kSize), 0) != kSize ? 1 : 0;
    fill(session.queue(), data, kSize, 7);
    check(clFinish(session.queue()));
  }
  const std::array<std::size_t, 3> origin{};
  const std::array<std::size_t, 3> region{1600, 1600, 1};
  for (int i = 0; i < 4; ++i) {
    const Buffer pixels = session.image(region[0], region[1]);
    std::vector<char> host(region[0] * region[1] * 16, 7);
    const std::vector<char> sevens = host;
    check(clEnqueueReadImage(reader, pixels.get(), CL_TRUE, origin.data(), region.data(), 0, 0, host.data(),
                             0, nullptr, nullptr));
    dirty += i > 0 && count_of(host, 0) != std::ssize(host) ? 1 : 0;
    check(clEnqueueWriteImage(session.queue(), pixels.get(), CL_TRUE, origin.data(), region.data(), 0, 0,
                              sevens.data(), 0, nullptr, nullptr));
    check(clFinish(session.queue()));
  }
  say("dirty", dirty);
}

// remakes_with DIFFERENCE: releases an object, and creates one for which the first must not be reused because
// of that difference. With "nothing", it may be reused.
SCENARIO(remakes_with) {
  const std::string& difference = word(0);
  const Session other;
  std::vector<char> host(kMebibyte, 3);
  Buffer first = difference == "format" ? session.image(256, 256) : session.buffer(kMebibyte);
  Buffer keeper;
  if (difference == "format") {
    const std::array<std::size_t, 3> origin{};
    const std::array<std::size_t, 3> region{1, 1, 1};
    check(clEnqueueWriteImage(session.queue(), first.get(), CL_TRUE, origin.data(), region.data(), 0, 0,
                              host.data(), 0, nullptr, nullptr));
  } else {
    fill(session.queue(), first, kMebibyte, 1);
  }
  const cl_buffer_region part{0, 1024};
  if (difference == "view")
    keeper.reset(clCreateSubBuffer(first.get(), 0, CL_BUFFER_CREATE_TYPE_REGION, &part, nullptr));
  if (difference == "reference" && clRetainMemObject(first.get()) == CL_SUCCESS) keeper.reset(first.get());
  static std::atomic<bool> destroyed{false};
  if (difference == "callback")
    check(clSetMemObjectDestructorCallback(
        first.get(), [](cl_mem, void*) { destroyed = true; }, nullptr));
  if (difference == "mapping")
    clEnqueueMapBuffer(session.queue(), first.get(), CL_TRUE, CL_MAP_READ, 0, 16, 0, nullptr, nullptr,
                       nullptr);
  session.sleep_until_done();
  // The driver's own thread drops the commands' references a moment after they have ended.
  if (difference == "nothing" || difference == "callback")
    pause_until([&] { return info<cl_uint>(clGetMemObjectInfo, first.get(), CL_MEM_REFERENCE_COUNT) == 1; });
  first.reset();
  if (difference == "callback") {
    // PoCL 7 runs the callback on a thread of its own, after the release has returned.
    pause_until([] { return destroyed.load(); });
    say("destroyed", destroyed ? 1 : 0);
  }

  Buffer second;
  if (difference == "format") {
    const cl_image_format format{CL_RGBA, CL_UNSIGNED_INT32};
    const cl_image_desc shape{CL_MEM_OBJECT_IMAGE2D, 256, 256};
    second.reset(clCreateImage(session.context(), CL_MEM_READ_WRITE, &format, &shape, nullptr, nullptr));
  } else if (difference == "host-pointer") {
    second = session.buffer(kMebibyte, CL_MEM_READ_WRITE | CL_MEM_COPY_HOST_PTR, host.data());
  } else {
    second = (difference == "context" ? other : session)
                 .buffer(kMebibyte - (difference == "size" ? 1 : 0),
                         difference == "flags" ? CL_MEM_READ_ONLY : CL_MEM_READ_WRITE);
  }
  say("size", static_cast<long long>(info<std::size_t>(clGetMemObjectInfo, second.get(), CL_MEM_SIZE)));
  say("flags", static_cast<long long>(info<cl_mem_flags>(clGetMemObjectInfo, second.get(), CL_MEM_FLAGS)));
  if (keeper) say("kept", count_of(read_all(session.queue(), keeper, 1024), 1));
}

// Releases a buffer while a kernel on another queue still needs it as an argument.
SCENARIO(drops_what_is_in_use) {
  const auto copy =
      session.kernel("kernel void copy(global char* from, global char* to) { to[0] = from[0]; }", "copy");
  const auto other_queue = session.new_queue();
  const Buffer result = session.buffer(1);
  const Buffer scratch = session.buffer(sizeof(float));
  for (char round = 1; round <= 4; ++round) {
    Buffer input = session.buffer(kMebibyte);
    fill(session.queue(), input, kMebibyte, round);
    check(clFinish(session.queue()));
    session.enqueue_work(scratch, 30, nullptr, other_queue.get());
    set_arguments(copy.get(), input.get(), result.get());
    const std::size_t one = 1;
    check(clEnqueueNDRangeKernel(other_queue.get(), copy.get(), 1, nullptr, &one, &one, 0, nullptr, nullptr));
    input.reset();
    input = session.buffer(kMebibyte);
    fill(session.queue(), input, kMebibyte, 99);
    check(clFinish(session.queue()));
    say("copied", read_all(other_queue.get(), result, 1)[0]);
  }
}

SCENARIO(drops_after_a_write) {
  static constexpr int kValue = 5;
  Buffer data = session.buffer(kMebibyte);
  session.enqueue_work(data, 300);
  check(clEnqueueWriteBuffer(session.queue(), data.get(), CL_TRUE, 0, sizeof kValue, &kValue, 0, nullptr,
                             nullptr));
  data.reset();
  data = session.buffer(kMebibyte);
  say("finish", clFinish(session.queue()));
}

// The driver's own dispatch table, which bypasses every loader and layer.
const cl_icd_dispatch& driver_of(const Session& session) {
  return **reinterpret_cast<const cl_icd_dispatch* const*>(session.context());
}

Buffer used_buffer(const Session& session, char value) {
  Buffer data = session.buffer(4096);
  fill(session.queue(), data, 4096, value);
  check(clFinish(session.queue()));
  pause_until([&] { return info<cl_uint>(clGetMemObjectInfo, data.get(), CL_MEM_REFERENCE_COUNT) == 1; });
  return data;
}

// retains_through LOADER: retains a buffer through that loader's function, or with "driver" through the
// driver's own.
SCENARIO(retains_through) {
  const auto retain = word(0) == "driver" ? driver_of(session).clRetainMemObject
                                          : reinterpret_cast<decltype(&clRetainMemObject)>(
                                                function_of_library(word(0).c_str(), "clRetainMemObject"));
  Buffer first = used_buffer(session, 1);
  check(retain(first.get()));
  const Buffer keeper(first.get());
  first.reset();
  const Buffer second = session.buffer(4096);
  fill(session.queue(), second, 4096, 2);
  say("kept", count_of(read_all(session.queue(), keeper, 4096), 1));
}

// The first queue is busy while a new object gets its data through a queue that Backstall has not seen.
SCENARIO(writes_through_an_unseen_queue) {
  const Buffer scratch = session.buffer(sizeof(float));
  std::ignore = used_buffer(session, 1);
  session.enqueue_work(scratch, 100);
  const Buffer data = session.buffer(4096);
  const cl_icd_dispatch& driver = driver_of(session);
  cl_command_queue unseen = driver.clCreateCommandQueue(session.context(), session.device(), 0, nullptr);
  const std::vector<char> input(4096, 2);
  check(driver.clEnqueueWriteBuffer(unseen, data.get(), CL_TRUE, 0, input.size(), input.data(), 0, nullptr,
                                    nullptr));
  check(driver.clReleaseCommandQueue(unseen));
  check(clFinish(session.queue()));
  say("kept", count_of(read_all(session.queue(), data, 4096), 2));
}

// The device is busy until the host has made its next object.
SCENARIO(allocates_behind_a_native_kernel) {
  static Latch may_end(1);
  const auto other_queue = session.new_queue();
  std::ignore = used_buffer(session, 1);
  const auto wait_for_host = [](void*) { may_end.wait(); };
  check(clEnqueueNativeKernel(session.queue(), wait_for_host, nullptr, 0, 0, nullptr, nullptr, 0, nullptr,
                              nullptr));
  check(clFlush(session.queue()));
  const Buffer data = session.buffer(4096);
  may_end.count_down();
  fill(other_queue.get(), data, 4096, 2);
  check(clFinish(other_queue.get()));
  check(clFinish(session.queue()));
  say("kept", count_of(read_all(session.queue(), data, 4096), 2));
}

// An object that is never used counts towards the program's peak, but takes no memory in the driver.
SCENARIO(allocates_late) {
  std::ignore = session.buffer(100 * kMebibyte);
  for (const std::size_t mebibytes : {48, 40}) {
    const Buffer data = session.buffer(mebibytes * kMebibyte);
    session.enqueue_work(data, 0);
    say("finish", clFinish(session.queue()));
  }
}

// Uses buffers of several sizes, and never holds more than one at a time.
SCENARIO(cycles_through_sizes) {
  for (const std::size_t mebibytes : {40, 40, 8, 48, 8, 8, 40, 48}) {
    const Buffer data = session.buffer(mebibytes * kMebibyte);
    session.enqueue_work(data, 0);
    check(clFinish(session.queue()));
  }
  say("context references",
      info<cl_uint>(clGetContextInfo, session.context(), CL_CONTEXT_REFERENCE_COUNT) > 0 ? 1 : 0);
}

}  // namespace
}  // namespace scenario
