// Checks the queries and the error codes against the specification.

#include <algorithm>
#include <array>

#include "checks.hpp"

namespace checks {
namespace {

std::vector<cl_context_properties> whole_list(const Fixture& fixture) {
  std::vector<cl_context_properties> list = fixture.gl.cl_properties();
  const auto platform = info<cl_context_properties>(clGetDeviceInfo, fixture.cl.device(), CL_DEVICE_PLATFORM);
  list.insert(list.end(), {CL_CONTEXT_PLATFORM, platform, 0});
  return list;
}

template <class Create, class... Arguments>
cl_int error_of(Create create, Arguments... arguments) {
  cl_int status = CL_SUCCESS;
  const Owned<decltype(create(arguments..., &status))> object(create(arguments..., &status));
  return (object == nullptr) == (status != CL_SUCCESS) ? status : 1;
}

CHECK(extensions) {
  cl_device_id device = fixture.cl.device();
  using Text = std::array<char, 8192>;
  auto* platform = info<cl_platform_id>(clGetDeviceInfo, device, CL_DEVICE_PLATFORM);
  const auto versioned =
      info<std::array<cl_name_version, 128>>(clGetDeviceInfo, device, CL_DEVICE_EXTENSIONS_WITH_VERSION);
  for (const std::string_view name : {"cl_khr_gl_sharing", "cl_khr_gl_event"}) {
    for (const Text& text : {info<Text>(clGetDeviceInfo, device, CL_DEVICE_EXTENSIONS),
                             info<Text>(clGetPlatformInfo, platform, CL_PLATFORM_EXTENSIONS)}) {
      const std::string_view list = text.data();
      EXPECT(list.find(name) != list.npos && list.find(name) == list.rfind(name));
    }
    EXPECT(std::ranges::count_if(versioned,
                                 [&](const cl_name_version& entry) { return entry.name == name; }) == 1);
  }
}

CHECK(contexts) {
  cl_device_id device = fixture.cl.device();
  const std::vector<cl_context_properties> list = whole_list(fixture);
  EXPECT(std::ranges::equal(info<std::array<cl_context_properties, 7>>(clGetContextInfo, fixture.cl.context(),
                                                                       CL_CONTEXT_PROPERTIES),
                            list));
  const auto query = EXTENSION(fixture.cl, clGetGLContextInfoKHR);
  for (const cl_uint name : {CL_CURRENT_DEVICE_FOR_GL_CONTEXT_KHR, CL_DEVICES_FOR_GL_CONTEXT_KHR})
    EXPECT(info<cl_device_id>(query, list.data(), name) == device);
  std::size_t size = 0;
  EXPECT(query(list.data(), CL_CONTEXT_DEVICES, 0, nullptr, &size) == CL_INVALID_VALUE);
  EXPECT(query(&list[4], CL_DEVICES_FOR_GL_CONTEXT_KHR, 0, nullptr, &size) ==
         CL_INVALID_GL_SHAREGROUP_REFERENCE_KHR);

  const auto error_with = [&](std::vector<cl_context_properties> more) {
    more.insert(more.end(), list.begin(), list.end());
    return error_of(clCreateContext, more.data(), 1U, &device, nullptr, nullptr);
  };
  EXPECT(error_with({CL_WGL_HDC_KHR, 1}) == CL_INVALID_OPERATION);
  EXPECT(error_with({CL_CONTEXT_INTEROP_USER_SYNC, CL_TRUE}) == CL_INVALID_PROPERTY);
  std::vector<cl_context_properties> stale = list;
  stale[1] = GlContext().cl_properties()[1];
  fixture.gl.make_current();
  EXPECT(error_of(clCreateContext, stale.data(), 1U, &device, nullptr, nullptr) ==
         CL_INVALID_GL_SHAREGROUP_REFERENCE_KHR);
  EXPECT(query(stale.data(), CL_DEVICES_FOR_GL_CONTEXT_KHR, 0, nullptr, &size) ==
         CL_INVALID_GL_SHAREGROUP_REFERENCE_KHR);

  const Owned<cl_context> by_type(
      clCreateContextFromType(list.data(), CL_DEVICE_TYPE_ALL, nullptr, nullptr, nullptr));
  const GlObject buffer = gl_buffer(GL_ARRAY_BUFFER, 16);
  EXPECT(error_of(clCreateFromGLBuffer, by_type.get(), CL_MEM_READ_ONLY, GLuint{buffer}) == CL_SUCCESS);
  const Owned<cl_context> plain(clCreateContext(nullptr, 1, &device, nullptr, nullptr, nullptr));
  EXPECT(error_of(clCreateFromGLBuffer, plain.get(), CL_MEM_READ_ONLY, GLuint{buffer}) == CL_INVALID_CONTEXT);
  const Owned<cl_command_queue> queue(clCreateCommandQueue(plain.get(), device, 0, nullptr));
  EXPECT(clEnqueueAcquireGLObjects(queue.get(), 0, nullptr, 0, nullptr, nullptr) == CL_INVALID_CONTEXT);
}

CHECK(object_queries) {
  const Session& cl = fixture.cl;
  const auto is = [](const Buffer& memory, cl_gl_object_type expected_type, GLuint expected_name) {
    cl_gl_object_type type = 0;
    GLuint name = 0;
    return clGetGLObjectInfo(memory.get(), &type, &name) == CL_SUCCESS && type == expected_type &&
           name == expected_name;
  };
  const SharedBytes shared(cl, 100, CL_MEM_READ_ONLY);
  EXPECT(is(shared.memory, CL_GL_OBJECT_BUFFER, shared.gl));
  EXPECT(info<std::size_t>(clGetMemObjectInfo, shared.memory.get(), CL_MEM_SIZE) == 100);
  EXPECT(info<cl_mem_flags>(clGetMemObjectInfo, shared.memory.get(), CL_MEM_FLAGS) == CL_MEM_READ_ONLY);
  EXPECT(info<cl_uint>(clGetMemObjectInfo, shared.memory.get(), CL_MEM_REFERENCE_COUNT) == 1);
  const GlObject cube = gl_texture(GL_TEXTURE_CUBE_MAP);
  glTexStorage2D(GL_TEXTURE_CUBE_MAP, 2, GL_RGBA8, 8, 8);
  const Buffer face = share_texture(cl, cube, CL_MEM_READ_WRITE, GL_TEXTURE_CUBE_MAP_NEGATIVE_Z, 1);
  EXPECT(is(face, CL_GL_OBJECT_TEXTURE2D, cube));
  EXPECT(info<GLenum>(clGetGLTextureInfo, face.get(), CL_GL_TEXTURE_TARGET) ==
         GL_TEXTURE_CUBE_MAP_NEGATIVE_Z);
  EXPECT(info<GLint>(clGetGLTextureInfo, face.get(), CL_GL_MIPMAP_LEVEL) == 1);
  EXPECT(info<std::size_t>(clGetImageInfo, face.get(), CL_IMAGE_WIDTH) == 4);

  GLint level = 0;
  EXPECT(clGetGLTextureInfo(face.get(), CL_GL_MIPMAP_LEVEL, 1, &level, nullptr) == CL_INVALID_VALUE);
  EXPECT(clGetGLTextureInfo(face.get(), CL_MEM_SIZE, 4, &level, nullptr) == CL_INVALID_VALUE);
  EXPECT(clGetGLTextureInfo(shared.memory.get(), CL_GL_MIPMAP_LEVEL, 4, &level, nullptr) ==
         CL_INVALID_GL_OBJECT);
  EXPECT(clGetGLObjectInfo(cl.buffer(4).get(), nullptr, nullptr) == CL_INVALID_GL_OBJECT);
  EXPECT(clGetGLObjectInfo(nullptr, nullptr, nullptr) == CL_INVALID_MEM_OBJECT);

  std::array<cl_event, 2> events{};
  acquire(cl, {face.get()}, events.data());
  release(cl, {face.get()}, &events[1]);
  EXPECT(info<cl_command_type>(clGetEventInfo, Event(events[0]).get(), CL_EVENT_COMMAND_TYPE) ==
         CL_COMMAND_ACQUIRE_GL_OBJECTS);
  EXPECT(info<cl_command_type>(clGetEventInfo, Event(events[1]).get(), CL_EVENT_COMMAND_TYPE) ==
         CL_COMMAND_RELEASE_GL_OBJECTS);
}

CHECK(object_errors) {
  cl_context context = fixture.cl.context();
  const auto buffer = [&](GLuint name, cl_mem_flags flags = CL_MEM_READ_WRITE) {
    return error_of(clCreateFromGLBuffer, context, flags, name);
  };
  EXPECT(buffer(0) == CL_INVALID_GL_OBJECT && buffer(12345) == CL_INVALID_GL_OBJECT);
  EXPECT(buffer(gl_buffer(GL_ARRAY_BUFFER, 0)) == CL_INVALID_GL_OBJECT);
  EXPECT(buffer(gl_buffer(GL_ARRAY_BUFFER, 4), CL_MEM_USE_HOST_PTR) == CL_INVALID_VALUE);

  const auto texture = [&](GLuint name, GLenum target = GL_TEXTURE_2D, GLint level = 0) {
    return error_of(clCreateFromGLTexture, context, CL_MEM_READ_WRITE, target, level, name);
  };
  const GlObject flat = gl_texture(GL_TEXTURE_2D);
  EXPECT(texture(flat) == CL_INVALID_GL_OBJECT && texture(0) == CL_INVALID_GL_OBJECT);
  glTexImage2D(GL_TEXTURE_2D, 0, GL_RGBA8, 4, 4, 0, GL_RGBA, GL_UNSIGNED_BYTE, nullptr);
  EXPECT(texture(flat) == CL_SUCCESS);
  EXPECT(texture(flat, GL_TEXTURE_3D) == CL_INVALID_GL_OBJECT);
  EXPECT(texture(flat, GL_TEXTURE_CUBE_MAP) == CL_INVALID_VALUE);
  EXPECT(texture(flat, GL_TEXTURE_2D, 1) == CL_INVALID_GL_OBJECT);
  EXPECT(texture(flat, GL_TEXTURE_2D, 3) == CL_INVALID_MIP_LEVEL &&
         texture(flat, GL_TEXTURE_2D, -1) == CL_INVALID_MIP_LEVEL);
  glTexParameteri(GL_TEXTURE_2D, GL_TEXTURE_MIN_FILTER, GL_LINEAR_MIPMAP_LINEAR);
  EXPECT(texture(flat) == CL_INVALID_GL_OBJECT);
  glGenerateMipmap(GL_TEXTURE_2D);
  EXPECT(texture(flat, GL_TEXTURE_2D, 2) == CL_SUCCESS);
  EXPECT(texture(gl_texture_2d(GL_DEPTH_COMPONENT16, 4, 4)) == CL_INVALID_IMAGE_FORMAT_DESCRIPTOR);

  const auto renderbuffer = [&](GLuint name) {
    return error_of(clCreateFromGLRenderbuffer, context, CL_MEM_READ_WRITE, name);
  };
  EXPECT(renderbuffer(0) == CL_INVALID_GL_OBJECT);
  const GlObject sampled = gl_renderbuffer(GL_RGBA8, 0, 0);
  EXPECT(renderbuffer(sampled) == CL_INVALID_GL_OBJECT);
  glRenderbufferStorageMultisample(GL_RENDERBUFFER, 4, GL_RGBA8, 4, 4);
  EXPECT(renderbuffer(sampled) == CL_INVALID_OPERATION);
  EXPECT(renderbuffer(gl_renderbuffer(GL_DEPTH24_STENCIL8, 4, 4)) == CL_INVALID_IMAGE_FORMAT_DESCRIPTOR);
}

CHECK(hand_over_errors) {
  const SharedBytes shared(fixture.cl, 4);
  const Buffer plain = fixture.cl.buffer(4);
  const std::array<cl_mem, 3> objects{shared.memory.get(), plain.get(), nullptr};
  cl_command_queue queue = fixture.cl.queue();
  for (const auto call : {clEnqueueAcquireGLObjects, clEnqueueReleaseGLObjects}) {
    EXPECT(call(queue, 0, nullptr, 0, nullptr, nullptr) == CL_SUCCESS);
    EXPECT(call(queue, 0, objects.data(), 0, nullptr, nullptr) == CL_INVALID_VALUE);
    EXPECT(call(queue, 1, nullptr, 0, nullptr, nullptr) == CL_INVALID_VALUE);
    EXPECT(call(queue, 2, objects.data(), 0, nullptr, nullptr) == CL_INVALID_GL_OBJECT);
    EXPECT(call(queue, 1, &objects[2], 0, nullptr, nullptr) == CL_INVALID_MEM_OBJECT);
    EXPECT(call(queue, 1, objects.data(), 1, nullptr, nullptr) == CL_INVALID_EVENT_WAIT_LIST);
    EXPECT(call(nullptr, 1, objects.data(), 0, nullptr, nullptr) == CL_INVALID_COMMAND_QUEUE);
  }
  // Other calls on an acquired object fail as they would on any.
  acquire(fixture.cl, {objects[0]});
  EXPECT(clEnqueueCopyBuffer(queue, objects[1], objects[0], 0, 0, 5, 0, nullptr, nullptr) ==
         CL_INVALID_VALUE);
  EXPECT(clEnqueueCopyBuffer(queue, objects[1], objects[0], 0, 0, 4, 1, nullptr, nullptr) ==
         CL_INVALID_EVENT_WAIT_LIST);
  release(fixture.cl, {objects[0]});
  EXPECT(shared.in_gl() == shared.bytes);
}

}  // namespace
}  // namespace checks
