// Memory objects made from GL objects, their views, and the queries about them.

#include <algorithm>

#include "backends/opencl/api/info.hpp"
#include "backends/opencl/gl_sharing/parts.hpp"
#include "backends/opencl/gl_sharing/state.hpp"
#include "runtime/threads.hpp"

namespace backstall::opencl::gl_sharing {
namespace {

cl_image_desc image_shape(const GlObject& object) {
  const auto [width, height, depth] = object.extent;
  switch (object.type) {
    case CL_GL_OBJECT_TEXTURE1D: return {CL_MEM_OBJECT_IMAGE1D, width};
    case CL_GL_OBJECT_TEXTURE_BUFFER: return {CL_MEM_OBJECT_IMAGE1D_BUFFER, width};
    case CL_GL_OBJECT_TEXTURE1D_ARRAY: return {CL_MEM_OBJECT_IMAGE1D_ARRAY, width, 0, 0, height};
    case CL_GL_OBJECT_TEXTURE2D_ARRAY: return {CL_MEM_OBJECT_IMAGE2D_ARRAY, width, height, 0, depth};
    case CL_GL_OBJECT_TEXTURE3D: return {CL_MEM_OBJECT_IMAGE3D, width, height, depth};
    default: return {CL_MEM_OBJECT_IMAGE2D, width, height};
  }
}

bool device_has_format(cl_context context, cl_mem_flags flags, const GlObject& object) {
  const cl_mem_object_type type = image_shape(object).image_type;
  cl_uint count = 0;
  next.clGetSupportedImageFormats(context, flags, type, 0, nullptr, &count);
  std::vector<cl_image_format> formats(count);
  if (count > 0) next.clGetSupportedImageFormats(context, flags, type, count, formats.data(), nullptr);
  return std::ranges::any_of(formats, [&](const cl_image_format& format) {
    return format.image_channel_order == object.format.order &&
           format.image_channel_data_type == object.format.channel_type;
  });
}

GlObject checked_object(const SharedContext& group, cl_mem_flags flags, const GlName& name) {
  {
    // Another context sees an object only once its maker has flushed.
    const runtime::DriverCallScope inside(api::id_of(api::Function::clCreateFromGLTexture));
    if (group.gl->caller() != GlWorker::Caller::kHasNoContext) group.gl->gl().Flush();
  }
  GlObject object;
  group.gl->run([&] {
    object = describe(group.gl->gl(), name);
    require(object.complete, CL_INVALID_GL_OBJECT);
    require(group.gl->copier().can_read(object),
            name.level > 0 ? CL_INVALID_MIP_LEVEL : CL_INVALID_IMAGE_FORMAT_DESCRIPTOR);
  });
  require(name.type == CL_GL_OBJECT_BUFFER || device_has_format(group.context, flags, object),
          CL_INVALID_IMAGE_FORMAT_DESCRIPTOR);
  return object;
}

api::Memory required_memory(cl_mem memory) {
  require(memory != nullptr, CL_OUT_OF_RESOURCES);
  return api::Memory(next, memory);
}

// Gives the program's reference.
api::Memory create_shadow(SharedObject& shared) {
  const GlObject& object = shared.object;
  cl_context context = shared.group->context;
  const cl_image_format format{object.format.order, object.format.channel_type};
  cl_image_desc shape = image_shape(object);
  if (shared.is_linear()) {
    api::Memory buffer =
        required_memory(next.clCreateBuffer(context, shared.flags, object.bytes(), nullptr, nullptr));
    shape.buffer = shared.shadow = buffer.get();
    if (object.type == CL_GL_OBJECT_BUFFER) return buffer;
    shared.buffer_under_image = std::move(buffer);
  }
  api::Memory image =
      required_memory(next.clCreateImage(context, shared.flags, &format, &shape, nullptr, nullptr));
  if (!shared.is_linear()) shared.shadow = image.get();
  return image;
}

template <class Native, class... Arguments>
cl_mem share(const GlName& name, cl_int* error, Native native, cl_context context, cl_mem_flags flags,
             Arguments... arguments) {
  std::shared_ptr<SharedContext> group;
  const cl_int status = catch_status([&] { group = group_of(context); });
  if (status == CL_SUCCESS && !group) return native(context, flags, arguments..., error);
  return catch_into(error, [&] {
    check(status);
    if (flags == 0) flags = CL_MEM_READ_WRITE;
    require(name.type != 0 &&
                (flags == CL_MEM_READ_WRITE || flags == CL_MEM_READ_ONLY || flags == CL_MEM_WRITE_ONLY),
            CL_INVALID_VALUE);
    auto shared = std::make_shared<SharedObject>(group, checked_object(*group, flags, name), flags);
    api::Memory memory = create_shadow(*shared);
    enter(&Registry::memories, memory.get(), MemoryEntry{std::move(shared)});
    return memory.detach();
  });
}

cl_mem share_buffer(cl_context context, cl_mem_flags flags, cl_GLuint name, cl_int* error) {
  return share({CL_GL_OBJECT_BUFFER, name}, error, next.clCreateFromGLBuffer, context, flags, name);
}

cl_mem share_renderbuffer(cl_context context, cl_mem_flags flags, cl_GLuint name, cl_int* error) {
  return share({CL_GL_OBJECT_RENDERBUFFER, name}, error, next.clCreateFromGLRenderbuffer, context, flags,
               name);
}

// OpenCL 1.1's two functions each take only one type.
template <auto Native, cl_gl_object_type kOnlyType = 0>
cl_mem share_texture(cl_context context, cl_mem_flags flags, cl_GLenum target, cl_GLint level, cl_GLuint name,
                     cl_int* error) {
  const cl_gl_object_type type = type_of_texture(target);
  return share({kOnlyType == 0 || type == kOnlyType ? type : 0, name, target, level}, error, next.*Native,
               context, flags, target, level, name);
}

cl_mem entered_view(cl_mem view, cl_mem parent) {
  runtime::catch_all([&] {
    MemoryEntry entry = view != nullptr ? look_up(&Registry::memories, parent) : MemoryEntry{};
    if (entry.shared) enter(&Registry::memories, view, MemoryEntry{std::move(entry.shared), true});
  });
  return view;
}

cl_mem create_sub_buffer(cl_mem buffer, cl_mem_flags flags, cl_buffer_create_type type, const void* region,
                         cl_int* error) {
  return entered_view(next.clCreateSubBuffer(buffer, flags, type, region, error), buffer);
}

cl_mem create_image(cl_context context, cl_mem_flags flags, const cl_image_format* format,
                    const cl_image_desc* shape, void* host, cl_int* error) {
  cl_mem image = next.clCreateImage(context, flags, format, shape, host, error);
  return entered_view(image, image != nullptr ? shape->buffer : nullptr);
}

cl_mem create_image_with_properties(cl_context context, const cl_mem_properties* properties,
                                    cl_mem_flags flags, const cl_image_format* format,
                                    const cl_image_desc* shape, void* host, cl_int* error) {
  cl_mem image = next.clCreateImageWithProperties(context, properties, flags, format, shape, host, error);
  return entered_view(image, image != nullptr ? shape->buffer : nullptr);
}

// Nothing if the query is the driver's to answer.
std::optional<GlName> name_behind(cl_mem memory) {
  require(memory != nullptr, CL_INVALID_MEM_OBJECT);
  const MemoryEntry entry = look_up(&Registry::memories, memory);
  if (entry.shared && !entry.is_view) return entry.shared->object;
  auto* context = api::info<cl_context>(next.clGetMemObjectInfo, CL_MEM_CONTEXT, memory);
  require(context != nullptr, CL_INVALID_MEM_OBJECT);
  bool native = false;
  catch_status([&] { native = !group_of(context); });
  require(native, CL_INVALID_GL_OBJECT);
  return std::nullopt;
}

cl_int get_object_info(cl_mem memory, cl_gl_object_type* type, cl_GLuint* name) {
  return catch_status([&] {
    const std::optional<GlName> found = name_behind(memory);
    if (!found) return check(next.clGetGLObjectInfo(memory, type, name));
    if (type != nullptr) *type = found->type;
    if (name != nullptr) *name = found->name;
  });
}

cl_int get_texture_info(cl_mem memory, cl_gl_texture_info name, std::size_t room, void* value,
                        std::size_t* size) {
  return catch_status([&] {
    const std::optional<GlName> found = name_behind(memory);
    if (!found) return check(next.clGetGLTextureInfo(memory, name, room, value, size));
    require(found->target != 0, CL_INVALID_GL_OBJECT);
    require(
        (name == CL_GL_TEXTURE_TARGET || name == CL_GL_MIPMAP_LEVEL) && (value != nullptr || size != nullptr),
        CL_INVALID_VALUE);
    const cl_GLint answer =
        name == CL_GL_TEXTURE_TARGET ? static_cast<cl_GLint>(found->target) : found->level;
    check(api::Reply{room, value, size}.send(std::as_bytes(std::span(&answer, 1))));
  });
}

cl_int retain_memory(cl_mem memory) {
  count_reference(&Registry::memories, memory, +1);
  return next.clRetainMemObject(memory);
}

cl_int release_memory(cl_mem memory) {
  const MemoryEntry last = count_reference(&Registry::memories, memory, -1);
  return next.clReleaseMemObject(memory);
}

}  // namespace

void install_memory(api::Table& table) {
  using api::Table;
  table.clCreateFromGLBuffer = share_buffer;
  table.clCreateFromGLRenderbuffer = share_renderbuffer;
  table.clCreateFromGLTexture = share_texture<&Table::clCreateFromGLTexture>;
  table.clCreateFromGLTexture2D = share_texture<&Table::clCreateFromGLTexture2D, CL_GL_OBJECT_TEXTURE2D>;
  table.clCreateFromGLTexture3D = share_texture<&Table::clCreateFromGLTexture3D, CL_GL_OBJECT_TEXTURE3D>;
  table.clCreateSubBuffer = create_sub_buffer;
  table.clCreateImage = create_image;
  table.clCreateImageWithProperties = create_image_with_properties;
  table.clGetGLObjectInfo = get_object_info;
  table.clGetGLTextureInfo = get_texture_info;

  table.clRetainMemObject = retain_memory;
  table.clReleaseMemObject = release_memory;
}

}  // namespace backstall::opencl::gl_sharing
