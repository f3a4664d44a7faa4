// Creates the shadows of GL objects, tracks their views, and answers queries about them.

#include <algorithm>
#include <memory>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "backends/opencl/api/handle.hpp"
#include "backends/opencl/api/info.hpp"
#include "backends/opencl/gl_sharing/handlers.hpp"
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

bool device_has_format(SharingLayer& layer, cl_context context, cl_mem_flags flags, const GlObject& object) {
  const cl_mem_object_type type = image_shape(object).image_type;
  cl_uint count = 0;
  layer.next().clGetSupportedImageFormats(context, flags, type, 0, nullptr, &count);
  std::vector<cl_image_format> formats(count);
  if (count > 0)
    layer.next().clGetSupportedImageFormats(context, flags, type, count, formats.data(), nullptr);
  return std::ranges::any_of(formats, [&](const cl_image_format& format) {
    return format.image_channel_order == object.format.order &&
           format.image_channel_data_type == object.format.channel_type;
  });
}

GlObject describe_shareable(SharingLayer& layer, const SharedContext& shared_context, cl_mem_flags flags,
                            const GlName& name) {
  {
    // The worker's context sees an object only after the context that created it has flushed.
    const runtime::DriverCallScope inside(api::id_of(api::Function::clCreateFromGLTexture));
    if (shared_context.worker->caller() != GlWorker::Caller::kHasNoContext)
      shared_context.worker->gl().Flush();
  }
  GlObject object;
  shared_context.worker->run([&] {
    object = describe(shared_context.worker->gl(), name);
    require(object.complete, CL_INVALID_GL_OBJECT);
    require(shared_context.worker->copier().can_read(object),
            name.level > 0 ? CL_INVALID_MIP_LEVEL : CL_INVALID_IMAGE_FORMAT_DESCRIPTOR);
  });
  require(name.type == CL_GL_OBJECT_BUFFER || device_has_format(layer, shared_context.handle, flags, object),
          CL_INVALID_IMAGE_FORMAT_DESCRIPTOR);
  return object;
}

api::Memory adopt_memory(SharingLayer& layer, cl_mem memory) {
  require(memory != nullptr, CL_OUT_OF_RESOURCES);
  return api::Memory(layer.next(), memory);
}

// Returns the memory object for the program. For a buffer texture, that is an image over the shadow.
api::Memory create_shadow(SharingLayer& layer, SharedObject& shared) {
  const GlObject& object = shared.object;
  cl_context context = shared.context->handle;
  const cl_image_format format{object.format.order, object.format.channel_type};
  cl_image_desc shape = image_shape(object);
  if (shared.is_linear()) {
    api::Memory buffer = adopt_memory(
        layer, layer.next().clCreateBuffer(context, shared.flags, object.bytes(), nullptr, nullptr));
    shape.buffer = shared.shadow = buffer.get();
    if (object.type == CL_GL_OBJECT_BUFFER) return buffer;
    shared.buffer_under_image = std::move(buffer);
  }
  api::Memory image = adopt_memory(
      layer, layer.next().clCreateImage(context, shared.flags, &format, &shape, nullptr, nullptr));
  if (!shared.is_linear()) shared.shadow = image.get();
  return image;
}

template <class Native, class... Arguments>
cl_mem create_from_gl(SharingLayer& layer, const GlName& name, cl_int* error, Native native,
                      cl_context context, cl_mem_flags flags, Arguments... arguments) {
  std::shared_ptr<SharedContext> shared_context;
  const cl_int status = catch_status([&] { shared_context = layer.shared_context(context); });
  if (status == CL_SUCCESS && !shared_context) return native(context, flags, arguments..., error);
  return catch_into(error, [&] {
    check(status);
    if (flags == 0) flags = CL_MEM_READ_WRITE;
    require(name.type != 0 &&
                (flags == CL_MEM_READ_WRITE || flags == CL_MEM_READ_ONLY || flags == CL_MEM_WRITE_ONLY),
            CL_INVALID_VALUE);
    auto shared = std::make_shared<SharedObject>(
        shared_context, describe_shareable(layer, *shared_context, flags, name), flags);
    api::Memory memory = create_shadow(layer, *shared);
    layer.add_memory(memory.get(), {std::move(shared)});
    return memory.detach();
  });
}

cl_mem share_buffer(SharingLayer& layer, cl_context context, cl_mem_flags flags, cl_GLuint name,
                    cl_int* error) {
  return create_from_gl(layer, {CL_GL_OBJECT_BUFFER, name}, error, layer.next().clCreateFromGLBuffer, context,
                        flags, name);
}

cl_mem share_renderbuffer(SharingLayer& layer, cl_context context, cl_mem_flags flags, cl_GLuint name,
                          cl_int* error) {
  return create_from_gl(layer, {CL_GL_OBJECT_RENDERBUFFER, name}, error,
                        layer.next().clCreateFromGLRenderbuffer, context, flags, name);
}

// clCreateFromGLTexture2D and clCreateFromGLTexture3D of OpenCL 1.1 each accept only one type of texture.
template <auto Native, cl_gl_object_type kOnlyType = 0>
cl_mem share_texture(SharingLayer& layer, cl_context context, cl_mem_flags flags, cl_GLenum target,
                     cl_GLint level, cl_GLuint name, cl_int* error) {
  const cl_gl_object_type type = type_of_texture(target);
  return create_from_gl(layer, {kOnlyType == 0 || type == kOnlyType ? type : 0, name, target, level}, error,
                        layer.next().*Native, context, flags, target, level, name);
}

// A command that uses a view of a shadow uses the shadow. Returns `view`.
cl_mem track_view(SharingLayer& layer, cl_mem view, cl_mem parent) {
  runtime::catch_all([&] {
    MemoryEntry entry = view != nullptr ? layer.look_up<MemoryEntry>(parent) : MemoryEntry{};
    if (entry.shared) layer.add_memory(view, MemoryEntry{std::move(entry.shared), true});
  });
  return view;
}

cl_mem create_sub_buffer(SharingLayer& layer, cl_mem buffer, cl_mem_flags flags, cl_buffer_create_type type,
                         const void* region, cl_int* error) {
  return track_view(layer, layer.next().clCreateSubBuffer(buffer, flags, type, region, error), buffer);
}

cl_mem create_image(SharingLayer& layer, cl_context context, cl_mem_flags flags,
                    const cl_image_format* format, const cl_image_desc* shape, void* host, cl_int* error) {
  cl_mem image = layer.next().clCreateImage(context, flags, format, shape, host, error);
  return track_view(layer, image, image != nullptr ? shape->buffer : nullptr);
}

cl_mem create_image_with_properties(SharingLayer& layer, cl_context context,
                                    const cl_mem_properties* properties, cl_mem_flags flags,
                                    const cl_image_format* format, const cl_image_desc* shape, void* host,
                                    cl_int* error) {
  cl_mem image =
      layer.next().clCreateImageWithProperties(context, properties, flags, format, shape, host, error);
  return track_view(layer, image, image != nullptr ? shape->buffer : nullptr);
}

// Empty if the driver shares in the object's context, and so must answer the query itself.
std::optional<GlName> gl_name_of(SharingLayer& layer, cl_mem memory) {
  require(memory != nullptr, CL_INVALID_MEM_OBJECT);
  const MemoryEntry entry = layer.look_up<MemoryEntry>(memory);
  if (entry.shared && !entry.is_view) return entry.shared->object;
  auto* context = api::info<cl_context>(layer.next().clGetMemObjectInfo, CL_MEM_CONTEXT, memory);
  require(context != nullptr, CL_INVALID_MEM_OBJECT);
  bool native = false;
  catch_status([&] { native = !layer.shared_context(context); });
  require(native, CL_INVALID_GL_OBJECT);
  return std::nullopt;
}

cl_int get_object_info(SharingLayer& layer, cl_mem memory, cl_gl_object_type* type, cl_GLuint* name) {
  return catch_status([&] {
    const std::optional<GlName> found = gl_name_of(layer, memory);
    if (!found) return check(layer.next().clGetGLObjectInfo(memory, type, name));
    if (type != nullptr) *type = found->type;
    if (name != nullptr) *name = found->name;
  });
}

cl_int get_texture_info(SharingLayer& layer, cl_mem memory, cl_gl_texture_info name, std::size_t room,
                        void* value, std::size_t* size) {
  return catch_status([&] {
    const std::optional<GlName> found = gl_name_of(layer, memory);
    if (!found) return check(layer.next().clGetGLTextureInfo(memory, name, room, value, size));
    require(found->target != 0, CL_INVALID_GL_OBJECT);
    require(
        (name == CL_GL_TEXTURE_TARGET || name == CL_GL_MIPMAP_LEVEL) && (value != nullptr || size != nullptr),
        CL_INVALID_VALUE);
    const cl_GLint answer =
        name == CL_GL_TEXTURE_TARGET ? static_cast<cl_GLint>(found->target) : found->level;
    check(api::Reply{room, value, size}.send(std::as_bytes(std::span(&answer, 1))));
  });
}

cl_int release_memory(SharingLayer& layer, cl_mem memory) {
  // The entry owns the buffer under a buffer texture's image, so it must outlive the image's release.
  const auto last = layer.remove<MemoryEntry>(memory);
  return layer.next().clReleaseMemObject(memory);
}

}  // namespace

void install_memory_calls(api::Table& top, SharingLayer& layer) {
  using api::Table;
  layer.handle<share_buffer>(top.clCreateFromGLBuffer);
  layer.handle<share_renderbuffer>(top.clCreateFromGLRenderbuffer);
  layer.handle<share_texture<&Table::clCreateFromGLTexture>>(top.clCreateFromGLTexture);
  layer.handle<share_texture<&Table::clCreateFromGLTexture2D, CL_GL_OBJECT_TEXTURE2D>>(
      top.clCreateFromGLTexture2D);
  layer.handle<share_texture<&Table::clCreateFromGLTexture3D, CL_GL_OBJECT_TEXTURE3D>>(
      top.clCreateFromGLTexture3D);
  layer.handle<create_sub_buffer>(top.clCreateSubBuffer);
  layer.handle<create_image>(top.clCreateImage);
  layer.handle<create_image_with_properties>(top.clCreateImageWithProperties);
  layer.handle<get_object_info>(top.clGetGLObjectInfo);
  layer.handle<get_texture_info>(top.clGetGLTextureInfo);
  layer.handle<release_memory>(top.clReleaseMemObject);
}

}  // namespace backstall::opencl::gl_sharing
