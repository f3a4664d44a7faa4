// Shares OpenGL objects with a Session that was created from a GlContext's cl_properties().

#pragma once

#include <initializer_list>

#include "gl_objects.hpp"
#include "support/session.hpp"

namespace example {

Buffer share_buffer(const Session& session, GLuint buffer, cl_mem_flags flags = CL_MEM_READ_WRITE);
Buffer share_texture(const Session& session, GLuint texture, cl_mem_flags flags = CL_MEM_READ_WRITE,
                     GLenum target = GL_TEXTURE_2D, int level = 0);

void acquire(const Session& session, std::initializer_list<cl_mem> objects, cl_event* event = nullptr);
void release(const Session& session, std::initializer_list<cl_mem> objects, cl_event* event = nullptr);

}  // namespace example
