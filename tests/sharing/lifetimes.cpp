// Checks with objects, contexts and displays that are destroyed early, and in any order.

#include <filesystem>
#include <thread>

#include "checks.hpp"

// After libepoxy.
#include <GLFW/glfw3.h>

namespace checks {
namespace {

CHECK(deleted_while_acquired) {
  const Session& cl = fixture.cl;
  auto shared = std::make_unique<SharedBytes>(cl, kSize);
  const Buffer memory = std::move(shared->memory);
  const GLuint name = shared->gl;
  acquire(cl, {memory.get()});
  shared.reset();
  increment(cl.queue(), memory.get(), kSize);
  release(cl, {memory.get()});
  EXPECT(clFinish(cl.queue()) == CL_SUCCESS && glIsBuffer(name) == GL_FALSE);
}

CHECK(nothing_piles_up) {
  const auto entries = [](const char* folder) {
    return std::distance(std::filesystem::directory_iterator(folder), {});
  };
  const auto cycle = [&] {
    const Session cl(fixture.gl.cl_properties());
    for (int i = 0; i < 8; ++i) {
      const SharedBytes shared(cl, kSize);
      const int value = 0;
      acquire(cl, {shared.memory.get()});
      check(clEnqueueFillBuffer(cl.queue(), shared.memory.get(), &value, sizeof value, 0, kSize, 0, nullptr,
                                nullptr));
      release(cl, {shared.memory.get()});
      check(clFinish(cl.queue()));
    }
  };
  cycle();
  const auto files = entries("/proc/self/fd");
  const auto threads = entries("/proc/self/task");
  for (int i = 0; i < 3; ++i) cycle();
  // The last context's threads may still be ending. Drivers start a few of their own on demand, but one
  // for each cycle would be three.
  const auto has_shrunk = [&] {
    return entries("/proc/self/fd") <= files && entries("/proc/self/task") <= threads + 2;
  };
  for (int tries = 0; tries < 10'000 && !has_shrunk(); ++tries)
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  expect(entries("/proc/self/fd") <= files,
         std::to_string(entries("/proc/self/fd") - files) + " more files are open");
  EXPECT(entries("/proc/self/task") <= threads + 2);
}

CHECK(exits_while_acquired) {
  const SharedBytes shared(fixture.cl, kSize);
  acquire(fixture.cl, {shared.memory.get()});
  increment(fixture.cl.queue(), shared.memory.get(), kSize);
  check(clFinish(fixture.cl.queue()));
  std::exit(0);
}

// The exit handler is registered before the context is made, so it runs after the fix's own.
CHECK(shares_in_an_exit_handler) {
  static const Session* cl = nullptr;
  static const SharedBytes* shared = nullptr;
  static constexpr unsigned char kValue = 9;
  static constexpr auto kFill = [] {
    acquire(*cl, {shared->memory.get()});
    check(clEnqueueFillBuffer(cl->queue(), shared->memory.get(), &kValue, 1, 0, kSize, 0, nullptr, nullptr));
    release(*cl, {shared->memory.get()});
  };
  std::atexit([] {
    kFill();
    std::_Exit(shared->in_gl() == Bytes(kSize, kValue) ? 0 : 1);
  });
  const Session late(fixture.gl.cl_properties());
  const SharedBytes bytes(late, kSize);
  cl = &late;
  shared = &bytes;
  std::exit(1);
}

// Many programs close their window before their OpenCL objects go.
CHECK(display_closes_first) {
  {
    const SharedBytes shared(fixture.cl, kSize);
    round_trip(fixture.cl, shared);
  }
  auto late = std::make_unique<Session>(fixture.gl.cl_properties());
  glfwTerminate();
  late.reset();
  std::exit(0);
}

}  // namespace
}  // namespace checks
