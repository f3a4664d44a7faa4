#include "gl_objects.hpp"

#include <array>
#include <stdexcept>
#include <string>

namespace example {
namespace {

GLuint generated(void (*generate)(GLsizei, GLuint*)) {
  GLuint name = 0;
  generate(1, &name);
  return name;
}

template <class Query, class Log>
void check_built(GLuint object, GLenum status, Query query, Log read_log) {
  GLint built = GL_FALSE;
  query(object, status, &built);
  if (built == GL_TRUE) return;
  std::array<char, 4096> log{};
  read_log(object, log.size(), nullptr, log.data());
  throw std::runtime_error(std::string("a shader does not build: ") + log.data());
}

}  // namespace

void check_gl() {
  if (const GLenum error = glGetError(); error != GL_NO_ERROR)
    throw std::runtime_error("OpenGL error " + std::to_string(error));
}

GlObject gl_buffer(GLenum target, std::size_t bytes, const void* contents, GLenum usage) {
  GlObject buffer(generated(glGenBuffers), [](GLuint name) { glDeleteBuffers(1, &name); });
  glBindBuffer(target, buffer);
  glBufferData(target, static_cast<GLsizeiptr>(bytes), contents, usage);
  return buffer;
}

GlObject gl_texture(GLenum target) {
  GlObject texture(generated(glGenTextures), [](GLuint name) { glDeleteTextures(1, &name); });
  glBindTexture(target, texture);
  if (target == GL_TEXTURE_BUFFER) return texture;
  glTexParameteri(target, GL_TEXTURE_MIN_FILTER, GL_NEAREST);
  glTexParameteri(target, GL_TEXTURE_MAG_FILTER, GL_NEAREST);
  return texture;
}

GlObject gl_texture_2d(GLenum format, int width, int height) {
  GlObject texture = gl_texture(GL_TEXTURE_2D);
  glTexStorage2D(GL_TEXTURE_2D, 1, format, width, height);
  return texture;
}

GlObject gl_renderbuffer(GLenum format, int width, int height) {
  GlObject renderbuffer(generated(glGenRenderbuffers), [](GLuint name) { glDeleteRenderbuffers(1, &name); });
  glBindRenderbuffer(GL_RENDERBUFFER, renderbuffer);
  glRenderbufferStorage(GL_RENDERBUFFER, format, width, height);
  return renderbuffer;
}

GlObject gl_framebuffer(GLuint texture) {
  GlObject framebuffer(generated(glGenFramebuffers), [](GLuint name) { glDeleteFramebuffers(1, &name); });
  glBindFramebuffer(GL_FRAMEBUFFER, framebuffer);
  if (texture != 0) glFramebufferTexture2D(GL_FRAMEBUFFER, GL_COLOR_ATTACHMENT0, GL_TEXTURE_2D, texture, 0);
  return framebuffer;
}

GlObject gl_vertex_array() {
  GlObject array(generated(glGenVertexArrays), [](GLuint name) { glDeleteVertexArrays(1, &name); });
  glBindVertexArray(array);
  return array;
}

GlObject gl_program(std::initializer_list<Shader> shaders) {
  const char* version = is_desktop_gl() ? "#version 430 core\n" : "#version 310 es\nprecision highp float;\n";
  GlObject program(glCreateProgram(), [](GLuint name) { glDeleteProgram(name); });
  for (const auto& [stage, source] : shaders) {
    const GlObject shader(glCreateShader(stage), [](GLuint name) { glDeleteShader(name); });
    const std::array parts{version, source};
    glShaderSource(shader, parts.size(), parts.data(), nullptr);
    glCompileShader(shader);
    check_built(shader, GL_COMPILE_STATUS, glGetShaderiv, glGetShaderInfoLog);
    glAttachShader(program, shader);
  }
  glLinkProgram(program);
  check_built(program, GL_LINK_STATUS, glGetProgramiv, glGetProgramInfoLog);
  return program;
}

}  // namespace example
