// Support for sharing-checks, a program that relies on cl_khr_gl_sharing and cl_khr_gl_event, and fails where
// they are broken.

#pragma once

#include "gl/support/gl_context.hpp"
#include "gl/support/gl_sharing.hpp"

// This must come after the headers above, which choose OpenCL's version.
#include <CL/cl_gl.h>

namespace checks {

using namespace example;
using Bytes = std::vector<unsigned char>;

struct Fixture {
  const GlContext& gl;
  Session& cl;
  bool embedded;
};

struct Check {
  Check(const char* name, void (*body)(Fixture&)) noexcept;
};

// Prints a failure, and makes the process exit with an error at its end.
void expect(bool holds, const std::string& what);
#define EXPECT(condition) checks::expect(condition, #condition)

// Pseudo-random bytes that form no NaN and no lowest signed value, so that any format keeps them exactly.
Bytes noise(std::size_t size, unsigned seed);
Bytes contents_of(GLuint buffer, std::size_t size);
// Adds one to each byte.
void increment(cl_command_queue queue, cl_mem buffer, std::size_t size, cl_event after = nullptr);
Bytes incremented(Bytes bytes, int times = 1);
cl_int status_of(cl_event event);
Event user_event(const Session& cl);

template <class T, class Query, class Object>
T info(Query query, Object object, cl_uint name) {
  T value{};
  // NOLINTNEXTLINE(bugprone-sizeof-expression): handles are pointers to structs.
  check(query(object, name, sizeof(T), &value, nullptr));
  return value;
}

// Some loaders export no extension functions.
void* extension(const Session& cl, const char* name);
#define EXTENSION(cl, name) reinterpret_cast<decltype(&::name)>(checks::extension(cl, #name))

// A GL buffer filled with noise, and the OpenCL memory object made from it.
struct SharedBytes {
  SharedBytes(const Session& cl, std::size_t size, cl_mem_flags flags = CL_MEM_READ_WRITE)
      : bytes(noise(size, 7)),
        gl(gl_buffer(GL_ARRAY_BUFFER, size, bytes.data())),
        memory(share_buffer(cl, gl, flags)) {}
  [[nodiscard]] Bytes in_gl() const { return contents_of(gl, bytes.size()); }

  Bytes bytes;
  GlObject gl;
  Buffer memory;
};

inline constexpr std::size_t kSize = 4096;

inline void round_trip(const Session& cl, const SharedBytes& shared, cl_event* released = nullptr) {
  acquire(cl, {shared.memory.get()});
  increment(cl.queue(), shared.memory.get(), shared.bytes.size());
  release(cl, {shared.memory.get()}, released);
}

}  // namespace checks

#define CHECK(name)                               \
  void name(checks::Fixture& fixture);            \
  const checks::Check kCheck_##name(#name, name); \
  void name(checks::Fixture& fixture)
