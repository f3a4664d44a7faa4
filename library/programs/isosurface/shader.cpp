#include "library/programs/isosurface/shader.hpp"

#include <fmt/core.h>

#include <stdexcept>

#include "library/programs/isosurface/device_timer.hpp"

namespace backstall::isosurface {
namespace sources {
const char* const kCommon =
#include "common.glsl.inc"
    ;
const char* const kClassify =
#include "classify.glsl.inc"
    ;
const char* const kCount =
#include "count.glsl.inc"
    ;
const char* const kNaive =
#include "naive.glsl.inc"
    ;
const char* const kPrefix =
#include "prefix.glsl.inc"
    ;
const char* const kSamples =
#include "samples.glsl.inc"
    ;
const char* const kScan =
#include "scan.glsl.inc"
    ;
const char* const kSegments =
#include "segments.glsl.inc"
    ;
const char* const kTriangles =
#include "triangles.glsl.inc"
    ;
const char* const kVertices =
#include "vertices.glsl.inc"
    ;
}  // namespace sources

Shader::Shader(const Job& job, std::string name, std::initializer_list<const char*> parts)
    : name_(std::move(name)), timer_(job.timer) {
  const VolumeHeader& header = job.volume.header();
  std::string source = fmt::format(
      "#version 430\n#define SAMPLE_BYTES {}\n#define SIGNED {}\n#define SWAPPED {}\n#define INSIDE_BELOW "
      "{}\n#define OPEN {}\n{}",
      header.type.bytes, header.type.is_signed, header.big_endian, job.inside_below, job.open,
      sources::kCommon);
  for (const char* part : parts) source += part;
  const char* text = source.c_str();
  const GLuint shader = glCreateShader(GL_COMPUTE_SHADER);
  glShaderSource(shader, 1, &text, nullptr);
  glCompileShader(shader);
  program_ = glCreateProgram();
  glAttachShader(program_, shader);
  glDeleteShader(shader);
  glLinkProgram(program_);
  GLint linked = GL_FALSE;
  glGetProgramiv(program_, GL_LINK_STATUS, &linked);
  if (linked == GL_FALSE) {
    std::array<char, 1024> log{};
    glGetShaderInfoLog(shader, log.size(), nullptr, log.data());
    if (log[0] == '\0') glGetProgramInfoLog(program_, log.size(), nullptr, log.data());
    glDeleteProgram(program_);
    throw std::runtime_error(fmt::format("cannot build the shader {}: {}", name_, log.data()));
  }
  glObjectLabel(GL_PROGRAM, program_, -1, name_.c_str());

  const auto side = [&](std::size_t axis) { return static_cast<GLint>(header.size.at(axis)); };
  glProgramUniform3i(program_, location("size"), side(0), side(1), side(2));
  glProgramUniform1f(program_, location("level"), job.level);
  glProgramUniform1f(program_, location("margin"), job.placement.margin);
  glProgramUniform3fv(program_, location("origin"), 1, job.placement.origin.data());
  glProgramUniformMatrix3fv(program_, location("axes"), 1, GL_FALSE, job.placement.axes.data());
  glProgramUniformMatrix3fv(program_, location("normal_axes"), 1, GL_FALSE, job.placement.normal_axes.data());
}

void Shader::set_count(const char* uniform, std::uint64_t value) const {
  glProgramUniform1ui(program_, location(uniform), static_cast<GLuint>(value));
}

void Shader::set_index(const char* uniform, std::int64_t value) const {
  glProgramUniform1i(program_, location(uniform), static_cast<GLint>(value));
}

void Shader::dispatch(std::uint64_t items) const {
  constexpr std::uint64_t kMaxGroupsInARow = 65535;
  const std::uint64_t groups = divide_up(items, kGroup);
  const std::uint64_t rows = divide_up(groups, kMaxGroupsInARow);
  set_count("item_count", items);
  glUseProgram(program_);
  const auto issue = [&] {
    glDispatchCompute(static_cast<GLuint>(divide_up(groups, rows)), static_cast<GLuint>(rows), 1);
  };
  timer_ != nullptr ? timer_->time(name_, issue) : issue();
}

}  // namespace backstall::isosurface
