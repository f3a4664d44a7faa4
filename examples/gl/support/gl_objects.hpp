// Creates and owns OpenGL buffers, textures, framebuffers and programs for the examples.

#pragma once

#include <cstddef>
#include <initializer_list>
#include <utility>

#include "gl_functions.hpp"

namespace example {

// Throws if GL has an error to report.
void check_gl();

// One object of the current context. It converts to its name.
class GlObject {
 public:
  GlObject(GLuint name, void (*destroy)(GLuint)) : name_(name), destroy_(destroy) {}
  GlObject(GlObject&& other) noexcept : name_(std::exchange(other.name_, 0)), destroy_(other.destroy_) {}
  GlObject& operator=(GlObject&& other) noexcept {
    std::swap(name_, other.name_);
    std::swap(destroy_, other.destroy_);
    return *this;
  }
  ~GlObject() {
    if (name_ != 0) destroy_(name_);
  }
  operator GLuint() const { return name_; }

 private:
  GLuint name_;
  void (*destroy_)(GLuint);
};

// Each of these functions leaves its new object bound.
GlObject gl_buffer(GLenum target, std::size_t bytes, const void* contents = nullptr,
                   GLenum usage = GL_DYNAMIC_COPY);
// The texture has no storage yet, and is sampled without filtering.
GlObject gl_texture(GLenum target);
GlObject gl_texture_2d(GLenum format, int width, int height);
GlObject gl_renderbuffer(GLenum format, int width, int height);
// Bound for drawing and reading. A 2D texture, if one is given, is its colour attachment.
GlObject gl_framebuffer(GLuint texture = 0);
GlObject gl_vertex_array();

struct Shader {
  GLenum stage;
  const char* source;  // With no #version: the context's own is put in front.
};
// Throws the compiler's message on failure.
GlObject gl_program(std::initializer_list<Shader> shaders);

}  // namespace example
