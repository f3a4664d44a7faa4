// Checks with user events, several queues and callbacks, where a careless wait in the fix would hang.

#include <atomic>
#include <thread>

#include "checks.hpp"

namespace checks {
namespace {

CHECK(behind_a_user_event) {
  const Session& cl = fixture.cl;
  const SharedBytes shared(cl, kSize);
  const Event blocker = user_event(cl);
  cl_event event = blocker.get();
  cl_mem memory = shared.memory.get();
  check(clEnqueueAcquireGLObjects(cl.queue(), 1, &memory, 1, &event, nullptr));
  increment(cl.queue(), memory, kSize);
  release(cl, {memory}, &event);
  const Event released(event);
  // The acquire has not happened yet, so the buffer is still GL's.
  std::this_thread::sleep_for(std::chrono::milliseconds(5));
  glBufferSubData(GL_ARRAY_BUFFER, 0, kSize, noise(kSize, 3).data());
  glFinish();
  EXPECT(status_of(event) > CL_COMPLETE);
  check(clSetUserEventStatus(blocker.get(), CL_COMPLETE));
  EXPECT(shared.in_gl() == incremented(noise(kSize, 3)));

  // A user event that no command waits for must not keep a release from blocking.
  const Event idle = user_event(cl);
  round_trip(cl, shared);
  EXPECT(shared.in_gl() == incremented(noise(kSize, 3), 2));
  check(clSetUserEventStatus(idle.get(), CL_COMPLETE));
}

CHECK(other_queues_go_on) {
  const Session& cl = fixture.cl;
  const SharedBytes shared(cl, kSize);
  const auto free_queue = cl.new_queue();
  const Event blocker = user_event(cl);
  cl_event event = blocker.get();
  acquire(cl, {shared.memory.get()});
  check(clFinish(cl.queue()));
  check(clEnqueueBarrierWithWaitList(cl.queue(), 1, &event, nullptr));
  increment(cl.queue(), shared.memory.get(), kSize);
  increment(free_queue.get(), shared.memory.get(), kSize);
  check(clFinish(free_queue.get()));
  check(clSetUserEventStatus(event, CL_COMPLETE));
  release(cl, {shared.memory.get()});
  EXPECT(shared.in_gl() == incremented(shared.bytes, 2));
}

CHECK(out_of_order) {
  const Session& cl = fixture.cl;
  const SharedBytes shared(cl, kSize);
  const auto queue = cl.new_queue(CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE);
  cl_mem memory = shared.memory.get();
  for (int round = 0; round < 4; ++round) {
    cl_event acquired = nullptr;
    check(clEnqueueAcquireGLObjects(queue.get(), 1, &memory, 0, nullptr, &acquired));
    const Event owned(acquired);
    increment(queue.get(), memory, kSize, acquired);
    check(clEnqueueReleaseGLObjects(queue.get(), 1, &memory, 0, nullptr, nullptr));
  }
  EXPECT(shared.in_gl() == incremented(shared.bytes, 4));
  check(clFinish(queue.get()));
}

CHECK(released_in_a_callback) {
  const Session& cl = fixture.cl;
  const SharedBytes shared(cl, kSize);
  struct Call {
    cl_command_queue queue;
    cl_mem memory;
    std::atomic<cl_int> status{1};
  } call{cl.queue(), shared.memory.get()};
  acquire(cl, {call.memory});
  increment(cl.queue(), call.memory, kSize);
  const Event trigger = user_event(cl);
  const auto callback = [](cl_event, cl_int, void* data) {
    auto* own = static_cast<Call*>(data);
    own->status = clEnqueueReleaseGLObjects(own->queue, 1, &own->memory, 0, nullptr, nullptr);
  };
  check(clSetEventCallback(trigger.get(), CL_COMPLETE, callback, &call));
  check(clSetUserEventStatus(trigger.get(), CL_COMPLETE));
  while (call.status == 1) std::this_thread::yield();
  check(call.status);
  check(clFinish(cl.queue()));
  EXPECT(shared.in_gl() == incremented(shared.bytes));
}

// The callback would hang if it ran under one of the fix's locks, or if the fix's thread waited for itself.
CHECK(a_callback_drops_everything) {
  struct Owner {
    std::unique_ptr<Session> cl;
    Buffer memory;
    std::atomic<bool> done{false};
  } owner{std::make_unique<Session>(fixture.gl.cl_properties())};
  SharedBytes shared(*owner.cl, kSize);
  owner.memory = std::move(shared.memory);
  const Event blocker = user_event(*owner.cl);
  cl_event event = blocker.get();
  const unsigned char value = 9;
  acquire(*owner.cl, {owner.memory.get()});
  check(clEnqueueFillBuffer(owner.cl->queue(), owner.memory.get(), &value, 1, 0, kSize, 1, &event, nullptr));
  release(*owner.cl, {owner.memory.get()}, &event);
  const auto drop = [](cl_event, cl_int, void* data) {
    auto* own = static_cast<Owner*>(data);
    own->memory.reset();
    own->cl.reset();
    own->done = true;
  };
  const Event released(event);
  check(clSetEventCallback(event, CL_COMPLETE, drop, &owner));
  check(clSetUserEventStatus(blocker.get(), CL_COMPLETE));
  while (!owner.done) std::this_thread::yield();
  EXPECT(shared.in_gl() == Bytes(kSize, value));
}

CHECK(a_failed_user_event) {
  const Session cl(fixture.gl.cl_properties());
  const SharedBytes shared(cl, kSize);
  const Event blocker = user_event(cl);
  cl_event event = blocker.get();
  const unsigned char value = 9;
  cl_event filled = nullptr;
  acquire(cl, {shared.memory.get()});
  check(clEnqueueFillBuffer(cl.queue(), shared.memory.get(), &value, 1, 0, 1, 0, nullptr, nullptr));
  check(clFinish(cl.queue()));
  check(clEnqueueFillBuffer(cl.queue(), shared.memory.get(), &value, 1, 0, kSize, 1, &event, &filled));
  // PoCL 3.1 crashes when a command fails whose event nobody holds.
  const Event held(filled);
  release(cl, {shared.memory.get()}, &event);
  const Event released(event);
  check(clSetUserEventStatus(blocker.get(), -1));
  clWaitForEvents(1, &event);
  EXPECT(status_of(event) < CL_COMPLETE && shared.in_gl() == shared.bytes);
}

}  // namespace
}  // namespace checks
