// Checks that copies are ordered with GL's work, happen only when needed, and leave GL's state alone.

#include <array>
#include <thread>

#include "checks.hpp"

namespace checks {
namespace {

// Takes some milliseconds, and then adds one to the buffer's first word.
GlObject slow_shader() {
  return gl_program({{GL_COMPUTE_SHADER, R"(
layout(local_size_x = 1) in;
layout(std430, binding = 0) buffer Words { uint words[]; };
void main() {
  uint x = words[1];
  for (int i = 0; i < 60000; ++i) x = x * x + 1u;
  words[0] += x == 0u ? 2u : 1u;
})"}});
}

void dispatch(GLuint program, GLuint buffer) {
  glUseProgram(program);
  glBindBufferBase(GL_SHADER_STORAGE_BUFFER, 0, buffer);
  glDispatchCompute(1, 1, 1);
  glMemoryBarrier(GL_ALL_BARRIER_BITS);
}

CHECK(needs_no_finish) {
  Session& cl = fixture.cl;
  const SharedBytes shared(cl, kSize);
  const GlObject shader = slow_shader();
  const Buffer scratch = cl.buffer(4);
  constexpr int kRounds = 8;
  for (int round = 0; round < kRounds; ++round) {
    dispatch(shader, shared.gl);
    acquire(cl, {shared.memory.get()});
    cl.enqueue_work(scratch, 2);
    increment(cl.queue(), shared.memory.get(), kSize);
    release(cl, {shared.memory.get()});
  }
  Bytes expected = incremented(shared.bytes, kRounds);
  expected[0] += kRounds;
  EXPECT(shared.in_gl() == expected);
}

// With the Vulkan interop, the later releases sleep until their copy is done. The last one takes too long,
// and must fall back on a semaphore.
CHECK(waits_after_each_release) {
  Session& cl = fixture.cl;
  const SharedBytes shared(cl, kSize);
  const Buffer scratch = cl.buffer(4);
  constexpr int kRounds = 10;
  for (int round = 1; round <= kRounds; ++round) {
    if (round == kRounds) cl.enqueue_work(scratch, 20);
    round_trip(cl, shared);
    if (round < kRounds) check(clFinish(cl.queue()));
    EXPECT(shared.in_gl() == incremented(shared.bytes, round));
  }
}

CHECK(gl_may_overwrite_after_a_read) {
  Session& cl = fixture.cl;
  const SharedBytes shared(cl, kSize, CL_MEM_READ_ONLY);
  const Buffer scratch = cl.buffer(4);
  std::array<Bytes, 4> seen;
  for (unsigned round = 0; round < seen.size(); ++round) {
    glBufferSubData(GL_ARRAY_BUFFER, 0, kSize, noise(kSize, round).data());
    acquire(cl, {shared.memory.get()});
    seen.at(round).resize(kSize);
    check(clEnqueueCopyBuffer(cl.queue(), shared.memory.get(), scratch.get(), 0, 0, 4, 0, nullptr, nullptr));
    cl.enqueue_work(scratch, 2);
    check(clEnqueueReadBuffer(cl.queue(), shared.memory.get(), CL_FALSE, 0, kSize, seen.at(round).data(), 0,
                              nullptr, nullptr));
    release(cl, {shared.memory.get()});
  }
  check(clFinish(cl.queue()));
  for (unsigned round = 0; round < seen.size(); ++round) EXPECT(seen.at(round) == noise(kSize, round));
}

CHECK(acquire_event_follows_gl) {
  const SharedBytes shared(fixture.cl, kSize);
  const GlObject shader = slow_shader();
  for (int i = 0; i < 8; ++i) dispatch(shader, shared.gl);
  GLsync fence = glFenceSync(GL_SYNC_GPU_COMMANDS_COMPLETE, 0);
  cl_event acquired = nullptr;
  acquire(fixture.cl, {shared.memory.get()}, &acquired);
  const Event owned(acquired);
  check(clWaitForEvents(1, &acquired));
  EXPECT(glClientWaitSync(fence, 0, 0) == GL_ALREADY_SIGNALED);
  glDeleteSync(fence);
  release(fixture.cl, {shared.memory.get()});
}

CHECK(opencl_on_another_thread) {
  Session& cl = fixture.cl;
  const SharedBytes shared(cl, kSize);
  const GlObject shader = slow_shader();
  for (int i = 0; i < 4; ++i) dispatch(shader, shared.gl);
  GLsync fence = glFenceSync(GL_SYNC_GPU_COMMANDS_COMPLETE, 0);
  glFlush();
  std::thread([&] {
    const Event drawn(EXTENSION(cl, clCreateEventFromGLsyncKHR)(cl.context(), fence, nullptr));
    cl_event event = drawn.get();
    cl_mem memory = shared.memory.get();
    check(clEnqueueAcquireGLObjects(cl.queue(), 1, &memory, 1, &event, nullptr));
    increment(cl.queue(), memory, kSize);
    release(cl, {memory}, &event);
    const Event released(event);
    check(clWaitForEvents(1, &event));
  }).join();
  glDeleteSync(fence);
  Bytes expected = incremented(shared.bytes);
  expected[0] += 4;
  EXPECT(shared.in_gl() == expected);
}

CHECK(fence_events) {
  const Session& cl = fixture.cl;
  const SharedBytes shared(cl, kSize);
  dispatch(slow_shader(), shared.gl);
  const auto create = EXTENSION(cl, clCreateEventFromGLsyncKHR);
  GLsync fence = glFenceSync(GL_SYNC_GPU_COMMANDS_COMPLETE, 0);
  const Event owned(create(cl.context(), fence, nullptr));
  glDeleteSync(fence);
  cl_event event = owned.get();
  EXPECT(info<cl_command_type>(clGetEventInfo, event, CL_EVENT_COMMAND_TYPE) ==
         CL_COMMAND_GL_FENCE_SYNC_OBJECT_KHR);
  EXPECT(info<cl_command_queue>(clGetEventInfo, event, CL_EVENT_COMMAND_QUEUE) == nullptr);
  EXPECT(clSetUserEventStatus(event, CL_COMPLETE) == CL_INVALID_EVENT);
  EXPECT(clEnqueueMarkerWithWaitList(cl.queue(), 1, &event, nullptr) == CL_INVALID_EVENT);
  EXPECT(clWaitForEvents(1, &event) == CL_SUCCESS && status_of(event) == CL_COMPLETE);
  cl_int status = CL_SUCCESS;
  EXPECT(create(cl.context(), nullptr, &status) == nullptr && status == CL_INVALID_GL_OBJECT);
}

CHECK(gl_state_stays) {
  const Session& cl = fixture.cl;
  const GlObject texture = gl_texture_2d(GL_RGBA8, 8, 8);
  const GlObject framebuffer = gl_framebuffer(texture);
  const GlObject other = gl_texture_2d(GL_RGBA8, 2, 2);
  const GlObject unpacked = gl_buffer(GL_PIXEL_UNPACK_BUFFER, 16);
  const SharedBytes shared(cl, kSize);
  glPixelStorei(GL_UNPACK_ROW_LENGTH, 99);
  glPixelStorei(GL_PACK_SKIP_ROWS, 3);
  const auto state = [] {
    std::vector<GLint> values;
    for (const GLenum name :
         {GL_TEXTURE_BINDING_2D, GL_READ_FRAMEBUFFER_BINDING, GL_ARRAY_BUFFER_BINDING, GL_CURRENT_PROGRAM,
          GL_PIXEL_UNPACK_BUFFER_BINDING, GL_PIXEL_PACK_BUFFER_BINDING, GL_COPY_READ_BUFFER_BINDING,
          GL_UNPACK_ROW_LENGTH, GL_PACK_SKIP_ROWS, GL_PACK_ALIGNMENT})
      glGetIntegerv(name, &values.emplace_back());
    for (const GLenum name : {GL_BUFFER_SIZE, GL_BUFFER_USAGE, GL_BUFFER_MAPPED})
      glGetBufferParameteriv(GL_ARRAY_BUFFER, name, &values.emplace_back());
    return values;
  };
  const std::vector<GLint> before = state();
  glEnable(GL_RGBA);

  const Buffer memory = share_texture(cl, texture);
  const std::array<float, 4> white{1, 1, 1, 1};
  const std::array<std::size_t, 3> origin{};
  const std::array<std::size_t, 3> whole{8, 8, 1};
  acquire(cl, {memory.get()});
  check(clEnqueueFillImage(cl.queue(), memory.get(), white.data(), origin.data(), whole.data(), 0, nullptr,
                           nullptr));
  release(cl, {memory.get()});
  round_trip(cl, shared);
  EXPECT(glGetError() == GL_INVALID_ENUM);
  EXPECT(glGetError() == GL_NO_ERROR);
  EXPECT(state() == before);

  // The framebuffer still shows the texture's storage.
  glPixelStorei(GL_UNPACK_ROW_LENGTH, 0);
  glPixelStorei(GL_PACK_SKIP_ROWS, 0);
  Bytes corner(4);
  glReadPixels(7, 7, 1, 1, GL_RGBA, GL_UNSIGNED_BYTE, corner.data());
  EXPECT(corner == Bytes(4, 255));
}

// The test counts the copies: one each way for `written`, and one for `read`.
CHECK(three_copies) {
  const Session& cl = fixture.cl;
  const SharedBytes untouched(cl, kSize);
  const SharedBytes read(cl, kSize);
  const SharedBytes written(cl, kSize);
  acquire(cl, {untouched.memory.get(), read.memory.get(), written.memory.get()});
  check(clEnqueueCopyBuffer(cl.queue(), read.memory.get(), written.memory.get(), 0, 0, kSize, 0, nullptr,
                            nullptr));
  increment(cl.queue(), written.memory.get(), kSize);
  release(cl, {untouched.memory.get(), read.memory.get(), written.memory.get()});
  EXPECT(written.in_gl() == incremented(read.bytes) && untouched.in_gl() == untouched.bytes);
}

// A command buffer could use both objects without the fix seeing it, so both are copied both ways.
CHECK(four_copies) {
  const Session& cl = fixture.cl;
  const SharedBytes before(cl, kSize);
  const SharedBytes after(cl, kSize);
  acquire(cl, {before.memory.get()});
  EXPECT(extension(cl, "clEnqueueCommandBufferKHR") != nullptr);
  acquire(cl, {after.memory.get()});
  release(cl, {before.memory.get(), after.memory.get()});
  EXPECT(before.in_gl() == before.bytes && after.in_gl() == after.bytes);
}

}  // namespace
}  // namespace checks
