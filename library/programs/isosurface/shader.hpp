// Builds and dispatches the compute shaders of backstall-isosurface.

#pragma once

#include <epoxy/gl.h>

#include "library/programs/isosurface/extraction.hpp"

namespace backstall::isosurface {

inline constexpr std::uint64_t kGroup = 256;

constexpr std::uint64_t divide_up(std::uint64_t count, std::uint64_t divisor) {
  return (count + divisor - 1) / divisor;
}

// The shaders' binding points.
enum Binding : GLuint { kCases, kVolume, kBits, kOffsets, kSums, kMeshPart, kSecondMeshPart };

// The files in shaders/.
namespace sources {
extern const char* const kClassify;
extern const char* const kCount;
extern const char* const kNaive;
extern const char* const kPrefix;
extern const char* const kSamples;
extern const char* const kScan;
extern const char* const kSegments;
extern const char* const kTriangles;
extern const char* const kVertices;
}  // namespace sources

// The shader of one pass, built from common.glsl and `parts`. The uniforms that are the same for the whole
// job are set once.
class Shader {
 public:
  Shader(const Job& job, std::string name, std::initializer_list<const char*> parts);
  Shader(const Shader&) = delete;
  Shader& operator=(const Shader&) = delete;
  ~Shader() { glDeleteProgram(program_); }

  void set_count(const char* uniform, std::uint64_t value) const;
  void set_index(const char* uniform, std::int64_t value) const;
  // Dispatches enough work groups of kGroup invocations to cover `items`.
  void dispatch(std::uint64_t items) const;

 private:
  [[nodiscard]] GLint location(const char* uniform) const { return glGetUniformLocation(program_, uniform); }

  std::string name_;
  DeviceTimer* timer_;
  GLuint program_ = 0;
};

}  // namespace backstall::isosurface
