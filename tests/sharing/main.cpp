// Runs the named checks of GL sharing in one context. Usage: sharing-checks gl|gles CHECK...

#include <cstdio>
#include <cstring>
#include <map>

#include "checks.hpp"

namespace checks {
namespace {

std::vector<std::string> words;
int failures = 0;
cl_kernel incrementer = nullptr;

std::map<std::string, void (*)(Fixture&)>& all_checks() {
  static std::map<std::string, void (*)(Fixture&)> all;
  return all;
}

void run_checks() {
  const bool embedded = words.at(0) == "gles";
  const GlContext gl({.embedded = embedded, .width = 64, .height = 64});
  Session cl(gl.cl_properties());
  const auto kernel = cl.kernel("kernel void add(global uchar* b) { ++b[get_global_id(0)]; }", "add");
  incrementer = kernel.get();
  Fixture fixture{gl, cl, embedded};
  for (const std::string& name : std::span(words).subspan(1)) {
    std::printf("%s\n", name.c_str());
    all_checks().at(name)(fixture);
    check(clFinish(cl.queue()));
    check_gl();
  }
}

}  // namespace

Check::Check(const char* name, void (*body)(Fixture&)) noexcept { all_checks()[name] = body; }

void expect(bool holds, const std::string& what) {
  if (!holds) std::fprintf(stderr, "failed: %s\n", what.c_str());
  failures += holds ? 0 : 1;
}

Bytes noise(std::size_t size, unsigned seed) {
  Bytes bytes(size);
  for (unsigned char& byte : bytes) {
    seed = seed * 1664525 + 1013904223;
    byte = ((seed >> 24) & 0xbf) | 4;
  }
  return bytes;
}

Bytes contents_of(GLuint buffer, std::size_t size) {
  const auto length = static_cast<GLsizeiptr>(size);
  const GlObject copy = gl_buffer(GL_COPY_WRITE_BUFFER, size, nullptr, GL_STREAM_READ);
  glBindBuffer(GL_COPY_READ_BUFFER, buffer);
  glCopyBufferSubData(GL_COPY_READ_BUFFER, GL_COPY_WRITE_BUFFER, 0, 0, length);
  Bytes bytes(size);
  std::memcpy(bytes.data(), glMapBufferRange(GL_COPY_WRITE_BUFFER, 0, length, GL_MAP_READ_BIT), size);
  glUnmapBuffer(GL_COPY_WRITE_BUFFER);
  return bytes;
}

void increment(cl_command_queue queue, cl_mem buffer, std::size_t size, cl_event after) {
  set_arguments(incrementer, buffer);
  check(clEnqueueNDRangeKernel(queue, incrementer, 1, nullptr, &size, nullptr, after != nullptr ? 1 : 0,
                               after != nullptr ? &after : nullptr, nullptr));
}

Bytes incremented(Bytes bytes, int times) {
  for (unsigned char& byte : bytes) byte += times;
  return bytes;
}

cl_int status_of(cl_event event) {
  return info<cl_int>(clGetEventInfo, event, CL_EVENT_COMMAND_EXECUTION_STATUS);
}

Event user_event(const Session& cl) { return Event(clCreateUserEvent(cl.context(), nullptr)); }

void* extension(const Session& cl, const char* name) {
  return clGetExtensionFunctionAddressForPlatform(
      info<cl_platform_id>(clGetDeviceInfo, cl.device(), CL_DEVICE_PLATFORM), name);
}

}  // namespace checks

int main(int count, char** arguments) {
  std::setvbuf(stdout, nullptr, _IOLBF, 0);
  checks::words.assign(arguments + 1, arguments + count);
  return example::run_main(checks::run_checks) != 0 || checks::failures > 0 ? 1 : 0;
}
