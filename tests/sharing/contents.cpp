// Checks that every kind of object and every format is copied both ways, bit for bit.

#include <algorithm>
#include <array>
#include <cstdio>

#include "checks.hpp"

namespace checks {
namespace {

struct Texel {
  GLenum internal;
  GLenum layout;
  GLenum type;
  cl_image_format cl_format;
  std::size_t bytes;
};

constexpr Texel kBytes{GL_RGBA8, GL_RGBA, GL_UNSIGNED_BYTE, {CL_RGBA, CL_UNORM_INT8}, 4};
constexpr Texel kHalves{GL_RGBA16F, GL_RGBA, GL_HALF_FLOAT, {CL_RGBA, CL_HALF_FLOAT}, 8};
constexpr Texel kFloats{GL_RGBA32F, GL_RGBA, GL_FLOAT, {CL_RGBA, CL_FLOAT}, 16};
constexpr Texel kFloat{GL_R32F, GL_RED, GL_FLOAT, {CL_R, CL_FLOAT}, 4};

std::vector<Texel> specified_texels() {
  std::vector<Texel> all{{GL_SRGB8_ALPHA8, GL_RGBA, GL_UNSIGNED_BYTE, {CL_sRGBA, CL_UNORM_INT8}, 4},
                         {GL_RGBA, GL_RGBA, GL_UNSIGNED_BYTE, {CL_RGBA, CL_UNORM_INT8}, 4}};
#define TEXELS(suffix, integer, type, cl_type, bytes)                                \
  all.push_back({GL_R##suffix, GL_RED##integer, type, {CL_R, cl_type}, bytes});      \
  all.push_back({GL_RG##suffix, GL_RG##integer, type, {CL_RG, cl_type}, 2 * bytes}); \
  all.push_back({GL_RGBA##suffix, GL_RGBA##integer, type, {CL_RGBA, cl_type}, 4 * bytes})
  TEXELS(8, , GL_UNSIGNED_BYTE, CL_UNORM_INT8, 1);
  TEXELS(16, , GL_UNSIGNED_SHORT, CL_UNORM_INT16, 2);
  TEXELS(8_SNORM, , GL_BYTE, CL_SNORM_INT8, 1);
  TEXELS(16_SNORM, , GL_SHORT, CL_SNORM_INT16, 2);
  TEXELS(16F, , GL_HALF_FLOAT, CL_HALF_FLOAT, 2);
  TEXELS(32F, , GL_FLOAT, CL_FLOAT, 4);
  TEXELS(8I, _INTEGER, GL_BYTE, CL_SIGNED_INT8, 1);
  TEXELS(16I, _INTEGER, GL_SHORT, CL_SIGNED_INT16, 2);
  TEXELS(32I, _INTEGER, GL_INT, CL_SIGNED_INT32, 4);
  TEXELS(8UI, _INTEGER, GL_UNSIGNED_BYTE, CL_UNSIGNED_INT8, 1);
  TEXELS(16UI, _INTEGER, GL_UNSIGNED_SHORT, CL_UNSIGNED_INT16, 2);
  TEXELS(32UI, _INTEGER, GL_UNSIGNED_INT, CL_UNSIGNED_INT32, 4);
#undef TEXELS
  return all;
}

bool device_has(const Session& cl, const cl_image_format& wanted) {
  std::array<cl_image_format, 256> formats{};
  check(clGetSupportedImageFormats(cl.context(), CL_MEM_READ_WRITE, CL_MEM_OBJECT_IMAGE2D, formats.size(),
                                   formats.data(), nullptr));
  return std::ranges::any_of(formats, [&](const cl_image_format& format) {
    return format.image_channel_order == wanted.image_channel_order &&
           format.image_channel_data_type == wanted.image_channel_data_type;
  });
}

using Extent = std::array<std::size_t, 3>;
constexpr Extent kOrigin{};

// One level of a texture, filled with noise. The texture's other levels and faces hold other noise.
struct Image {
  Image(const Texel& kind, GLenum face, Extent size, int mip = 0, bool fixed = false)
      : texel(kind), target(face), extent(size), level(mip), texture(gl_texture(binding())) {
    glPixelStorei(GL_UNPACK_ALIGNMENT, 1);
    glPixelStorei(GL_PACK_ALIGNMENT, 1);
    glTexParameteri(binding(), GL_TEXTURE_MAX_LEVEL, level);
    if (fixed) glTexStorage2D(binding(), level + 1, texel.internal, along(0, 0), along(1, 0));
    for (int each = 0; each <= level; ++each) {
      for (GLenum side = 0; side < (binding() == target ? 1 : 6); ++side)
        fill(binding() == target ? target : GL_TEXTURE_CUBE_MAP_POSITIVE_X + side, each, fixed);
    }
  }

  [[nodiscard]] GLenum binding() const {
    return target >= GL_TEXTURE_CUBE_MAP_POSITIVE_X && target <= GL_TEXTURE_CUBE_MAP_NEGATIVE_Z
               ? GL_TEXTURE_CUBE_MAP
               : target;
  }

  [[nodiscard]] GLsizei along(std::size_t axis, int at) const {
    const std::size_t axes = target == GL_TEXTURE_3D                                    ? 3
                             : target == GL_TEXTURE_1D || target == GL_TEXTURE_1D_ARRAY ? 1
                                                                                        : 2;
    return static_cast<GLsizei>(extent.at(axis) << (axis < axes ? level - at : 0));
  }

  [[nodiscard]] Bytes first_contents(GLenum face, int at) const {
    return noise(texel.bytes * along(0, at) * along(1, at) * along(2, at), face + 100 * at);
  }

  void fill(GLenum face, int at, bool fixed) const {
    const Bytes bytes = first_contents(face, at);
    const auto internal = static_cast<GLint>(texel.internal);
    if (fixed) {
      glTexSubImage2D(face, at, 0, 0, along(0, at), along(1, at), texel.layout, texel.type, bytes.data());
    } else if (face == GL_TEXTURE_1D) {
      glTexImage1D(face, at, internal, along(0, at), 0, texel.layout, texel.type, bytes.data());
    } else if (face == GL_TEXTURE_3D || face == GL_TEXTURE_2D_ARRAY) {
      glTexImage3D(face, at, internal, along(0, at), along(1, at), along(2, at), 0, texel.layout, texel.type,
                   bytes.data());
    } else {
      glTexImage2D(face, at, internal, along(0, at), along(1, at), 0, texel.layout, texel.type, bytes.data());
    }
  }

  Texel texel;
  GLenum target;
  Extent extent;
  int level;
  GlObject texture;
};

Bytes read_acquired(const Session& cl, const Buffer& memory, const Extent& extent, std::size_t size) {
  Bytes bytes(size);
  acquire(cl, {memory.get()});
  check(clEnqueueReadImage(cl.queue(), memory.get(), CL_TRUE, kOrigin.data(), extent.data(), 0, 0,
                           bytes.data(), 0, nullptr, nullptr));
  release(cl, {memory.get()});
  return bytes;
}

// Reads the OpenCL image and overwrites its first row. Returns what GL must then hold.
Bytes read_and_change(const Session& cl, const Buffer& memory, const Image& image, const std::string& name) {
  Bytes expected = image.first_contents(image.target, image.level);
  const auto format = info<cl_image_format>(clGetImageInfo, memory.get(), CL_IMAGE_FORMAT);
  expect(format.image_channel_order == image.texel.cl_format.image_channel_order &&
             format.image_channel_data_type == image.texel.cl_format.image_channel_data_type,
         "the format of " + name);
  expect(read_acquired(cl, memory, image.extent, expected.size()) == expected, "reading " + name);
  const Extent row{image.extent[0], 1, 1};
  const Bytes change = noise(row[0] * image.texel.bytes, 99);
  std::ranges::copy(change, expected.begin());
  acquire(cl, {memory.get()});
  check(clEnqueueWriteImage(cl.queue(), memory.get(), CL_TRUE, kOrigin.data(), row.data(), 0, 0,
                            change.data(), 0, nullptr, nullptr));
  release(cl, {memory.get()});
  return expected;
}

std::string name_of(const Image& image) {
  std::array<char, 80> name{};
  std::snprintf(name.data(), name.size(), "format %x, target %x, width %zu", image.texel.internal,
                image.target, image.extent[0]);
  return name.data();
}

// OpenGL ES cannot read every texture, so there the texture is shared again and read through OpenCL.
Bytes held_by_gl(const Fixture& fixture, const Image& image, std::size_t size) {
  if (fixture.embedded)
    return read_acquired(
        fixture.cl, share_texture(fixture.cl, image.texture, CL_MEM_READ_ONLY, image.target, image.level),
        image.extent, size);
  Bytes bytes(size);
  glBindTexture(image.binding(), image.texture);
  glGetTexImage(image.target, image.level, image.texel.layout, image.texel.type, bytes.data());
  return bytes;
}

void check_both_directions(const Fixture& fixture, const Image& image) {
  cl_int status = CL_SUCCESS;
  const Buffer memory(clCreateFromGLTexture(fixture.cl.context(), CL_MEM_READ_WRITE, image.target,
                                            image.level, image.texture, &status));
  const cl_int due =
      device_has(fixture.cl, image.texel.cl_format) ? CL_SUCCESS : CL_INVALID_IMAGE_FORMAT_DESCRIPTOR;
  expect(status == due, "sharing " + name_of(image) + " gave " + std::to_string(status));
  if (!memory) return;
  const Bytes expected = read_and_change(fixture.cl, memory, image, name_of(image));
  expect(held_by_gl(fixture, image, expected.size()) == expected, "writing " + name_of(image));
}

CHECK(formats) {
  for (const Texel& texel : specified_texels())
    check_both_directions(fixture, Image(texel, GL_TEXTURE_2D, {13, 7, 1}));
}

CHECK(targets) {
  for (const int level : {0, 2}) {
    check_both_directions(fixture, Image(kBytes, GL_TEXTURE_2D, {5, 3, 1}, level));
    check_both_directions(fixture, Image(kFloats, GL_TEXTURE_3D, {5, 3, 4}, level));
    check_both_directions(fixture, Image(kHalves, GL_TEXTURE_2D_ARRAY, {5, 3, 4}, level));
    check_both_directions(fixture, Image(kFloat, GL_TEXTURE_CUBE_MAP_POSITIVE_X, {5, 5, 1}, level));
    check_both_directions(fixture, Image(kBytes, GL_TEXTURE_CUBE_MAP_NEGATIVE_Y, {5, 5, 1}, level, true));
    if (fixture.embedded) continue;
    check_both_directions(fixture, Image(kBytes, GL_TEXTURE_1D, {37, 1, 1}, level));
    check_both_directions(fixture, Image(kFloats, GL_TEXTURE_1D_ARRAY, {37, 3, 1}, level));
  }
  if (!fixture.embedded) check_both_directions(fixture, Image(kBytes, GL_TEXTURE_RECTANGLE, {5, 3, 1}));
}

// From 1 MiB on, the Vulkan interop copies with shaders.
CHECK(large_textures) {
  for (const Texel& texel : {kBytes, kHalves, kFloats, kFloat})
    check_both_directions(fixture, Image(texel, GL_TEXTURE_2D, {601, 447, 1}, 0, true));
  check_both_directions(fixture, Image(kFloats, GL_TEXTURE_2D_ARRAY, {201, 111, 3}));
  check_both_directions(fixture, Image(kFloats, GL_TEXTURE_3D, {201, 111, 3}));
  check_both_directions(fixture, Image(kFloats, GL_TEXTURE_CUBE_MAP_POSITIVE_Z, {259, 259, 1}, 1, true));
  check_both_directions(fixture, Image(kFloats, GL_TEXTURE_2D, {259, 259, 1}, 1));
}

CHECK(renderbuffers) {
  const Texel integers{GL_RGBA16I, GL_RGBA_INTEGER, GL_SHORT, {CL_RGBA, CL_SIGNED_INT16}, 8};
  for (const Texel& texel : {kBytes, kHalves, kFloats, kFloat, integers}) {
    const Image image(texel, GL_TEXTURE_2D, {13, 7, 1});
    const GlObject renderbuffer = gl_renderbuffer(texel.internal, 13, 7);
    glCopyImageSubData(image.texture, GL_TEXTURE_2D, 0, 0, 0, 0, renderbuffer, GL_RENDERBUFFER, 0, 0, 0, 0,
                       13, 7, 1);
    cl_int status = CL_SUCCESS;
    const Buffer memory(
        clCreateFromGLRenderbuffer(fixture.cl.context(), CL_MEM_READ_WRITE, renderbuffer, &status));
    check(status);
    const Bytes expected = read_and_change(fixture.cl, memory, image, "a renderbuffer of " + name_of(image));
    glCopyImageSubData(renderbuffer, GL_RENDERBUFFER, 0, 0, 0, 0, image.texture, GL_TEXTURE_2D, 0, 0, 0, 0,
                       13, 7, 1);
    expect(held_by_gl(fixture, image, expected.size()) == expected,
           "writing a renderbuffer of " + name_of(image));
  }
}

CHECK(buffers) {
  const Session& cl = fixture.cl;
  for (const std::size_t size : {1, 1001, 1200000, 1200001}) {
    const SharedBytes shared(cl, size);
    acquire(cl, {shared.memory.get()});
    increment(cl.queue(), shared.memory.get(), size);
    release(cl, {shared.memory.get()});
    expect(shared.in_gl() == incremented(shared.bytes), "a buffer of " + std::to_string(size));
  }
  if (fixture.embedded) return;
  // Neither buffer can be mapped, or written with glBufferSubData.
  for (const GLbitfield access : {0, GL_MAP_READ_BIT | GL_MAP_PERSISTENT_BIT}) {
    const Bytes bytes = noise(512, 1);
    const GlObject buffer = gl_buffer(GL_ARRAY_BUFFER, 0);
    glBufferStorage(GL_ARRAY_BUFFER, 512, bytes.data(), access);
    if (access != 0) glMapBufferRange(GL_ARRAY_BUFFER, 0, 512, access);
    const Buffer memory = share_buffer(cl, buffer);
    acquire(cl, {memory.get()});
    increment(cl.queue(), memory.get(), 512);
    release(cl, {memory.get()});
    EXPECT(contents_of(buffer, 512) == incremented(bytes));
  }
}

CHECK(views) {
  const Session& cl = fixture.cl;
  const SharedBytes shared(cl, 4096);
  const cl_buffer_region half{2048, 2048};
  const Buffer view(clCreateSubBuffer(shared.memory.get(), 0, CL_BUFFER_CREATE_TYPE_REGION, &half, nullptr));
  acquire(cl, {shared.memory.get()});
  increment(cl.queue(), view.get(), half.size);
  release(cl, {shared.memory.get()});
  Bytes expected = incremented(shared.bytes);
  std::copy_n(shared.bytes.begin(), half.origin, expected.begin());
  EXPECT(shared.in_gl() == expected);

  const GlObject texture = gl_texture(GL_TEXTURE_BUFFER);
  glTexBufferRange(GL_TEXTURE_BUFFER, GL_RGBA8, shared.gl, 1024, 512);
  const Buffer memory = share_texture(cl, texture, CL_MEM_READ_WRITE, GL_TEXTURE_BUFFER);
  EXPECT(read_acquired(cl, memory, {128, 1, 1}, 512) == Bytes(&expected[1024], &expected[1536]));
  const Extent first{1, 1, 1};
  acquire(cl, {memory.get()});
  check(clEnqueueWriteImage(cl.queue(), memory.get(), CL_TRUE, kOrigin.data(), first.data(), 0, 0, "abcd", 0,
                            nullptr, nullptr));
  release(cl, {memory.get()});
  std::copy_n("abcd", 4, &expected[1024]);
  EXPECT(shared.in_gl() == expected);
}

CHECK(write_only_keeps_the_rest) {
  const Session& cl = fixture.cl;
  const Image image(kBytes, GL_TEXTURE_2D, {13, 7, 1});
  const Buffer memory = share_texture(cl, image.texture, CL_MEM_WRITE_ONLY);
  const auto kernel = cl.kernel(
      "kernel void spot(write_only image2d_t to) { write_imagef(to, (int2)(1, 0), (float4)(1)); }", "spot");
  set_arguments(kernel.get(), memory.get());
  acquire(cl, {memory.get()});
  check(clEnqueueTask(cl.queue(), kernel.get(), 0, nullptr, nullptr));
  release(cl, {memory.get()});
  Bytes expected = image.first_contents(GL_TEXTURE_2D, 0);
  std::fill_n(&expected[4], 4, 255);
  EXPECT(held_by_gl(fixture, image, expected.size()) == expected);
}

}  // namespace
}  // namespace checks
