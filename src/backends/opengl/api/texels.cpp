#include "backends/opengl/api/texels.hpp"

#include <algorithm>

#include "backends/opengl/api/opengl.hpp"

namespace backstall::opengl::api {
namespace {

constexpr Enum kHalfFloatOes = 0x8d61;
constexpr Enum kBgra8Ext = 0x93a1;
constexpr Enum kEtc1 = 0x8d64;

// Devices keep three components in the room of four, except at 32 bits each.
std::uint64_t texel_bytes(Enum format) {
  // clang-format off
  switch (format) {
    case 1: case GL_RED: case GL_ALPHA: case GL_LUMINANCE: case GL_INTENSITY: case GL_ALPHA8: case GL_LUMINANCE8:
    case GL_INTENSITY8: case GL_R8: case GL_R8_SNORM: case GL_R8I: case GL_R8UI: case GL_R3_G3_B2:
    case GL_STENCIL_INDEX8:
      return 1;
    case 2: case GL_RG: case GL_LUMINANCE_ALPHA: case GL_LUMINANCE8_ALPHA8: case GL_LUMINANCE16: case GL_RG8:
    case GL_RG8_SNORM: case GL_RG8I: case GL_RG8UI: case GL_R16: case GL_R16_SNORM: case GL_R16F: case GL_R16I:
    case GL_R16UI: case GL_RGB565: case GL_RGB5: case GL_RGB5_A1: case GL_RGBA4: case GL_DEPTH_COMPONENT16:
      return 2;
    case 3: case 4: case GL_RGB: case GL_RGBA: case GL_BGRA: case kBgra8Ext: case GL_SRGB: case GL_SRGB_ALPHA:
    case GL_RGB8: case GL_RGB8_SNORM: case GL_RGB8I: case GL_RGB8UI: case GL_SRGB8: case GL_RGBA8:
    case GL_RGBA8_SNORM: case GL_RGBA8I: case GL_RGBA8UI: case GL_SRGB8_ALPHA8: case GL_RGB10: case GL_RGB10_A2:
    case GL_RGB10_A2UI: case GL_R11F_G11F_B10F: case GL_RGB9_E5: case GL_RG16: case GL_RG16_SNORM: case GL_RG16F:
    case GL_RG16I: case GL_RG16UI: case GL_R32F: case GL_R32I: case GL_R32UI: case GL_DEPTH_COMPONENT:
    case GL_DEPTH_COMPONENT24: case GL_DEPTH_COMPONENT32: case GL_DEPTH_COMPONENT32F: case GL_DEPTH_STENCIL:
    case GL_DEPTH24_STENCIL8:
      return 4;
    case GL_RGB16: case GL_RGB16_SNORM: case GL_RGB16F: case GL_RGB16I: case GL_RGB16UI: case GL_RGBA16:
    case GL_RGBA16_SNORM: case GL_RGBA16F: case GL_RGBA16I: case GL_RGBA16UI: case GL_RG32F: case GL_RG32I:
    case GL_RG32UI: case GL_DEPTH32F_STENCIL8:
      return 8;
    case GL_RGB32F: case GL_RGB32I: case GL_RGB32UI:
      return 12;
    case GL_RGBA32F: case GL_RGBA32I: case GL_RGBA32UI:
      return 16;
    default:
      return 0;
  }
  // clang-format on
}

// The size of a compressed block of 4x4 texels. 0 for a format that is not compressed.
std::uint64_t block_bytes(Enum format) {
  // clang-format off
  switch (format) {
    case GL_COMPRESSED_RGB_S3TC_DXT1_EXT: case GL_COMPRESSED_RGBA_S3TC_DXT1_EXT: case GL_COMPRESSED_SRGB_S3TC_DXT1_EXT:
    case GL_COMPRESSED_SRGB_ALPHA_S3TC_DXT1_EXT: case GL_COMPRESSED_RED_RGTC1: case GL_COMPRESSED_SIGNED_RED_RGTC1:
    case kEtc1: case GL_COMPRESSED_RGB8_ETC2: case GL_COMPRESSED_SRGB8_ETC2: case GL_COMPRESSED_R11_EAC:
    case GL_COMPRESSED_SIGNED_R11_EAC: case GL_COMPRESSED_RGB8_PUNCHTHROUGH_ALPHA1_ETC2:
    case GL_COMPRESSED_SRGB8_PUNCHTHROUGH_ALPHA1_ETC2:
      return 8;
    case GL_COMPRESSED_RGBA_S3TC_DXT3_EXT: case GL_COMPRESSED_RGBA_S3TC_DXT5_EXT:
    case GL_COMPRESSED_SRGB_ALPHA_S3TC_DXT3_EXT: case GL_COMPRESSED_SRGB_ALPHA_S3TC_DXT5_EXT:
    case GL_COMPRESSED_RG_RGTC2: case GL_COMPRESSED_SIGNED_RG_RGTC2: case GL_COMPRESSED_RGBA_BPTC_UNORM:
    case GL_COMPRESSED_SRGB_ALPHA_BPTC_UNORM: case GL_COMPRESSED_RGB_BPTC_SIGNED_FLOAT:
    case GL_COMPRESSED_RGB_BPTC_UNSIGNED_FLOAT: case GL_COMPRESSED_RGBA8_ETC2_EAC:
    case GL_COMPRESSED_SRGB8_ALPHA8_ETC2_EAC: case GL_COMPRESSED_RG11_EAC: case GL_COMPRESSED_SIGNED_RG11_EAC:
    case GL_COMPRESSED_RGBA_ASTC_4x4_KHR: case GL_COMPRESSED_SRGB8_ALPHA8_ASTC_4x4_KHR:
      return 16;
    default:
      return 0;
  }
  // clang-format on
}

std::uint64_t components_of(Enum format) {
  // clang-format off
  switch (format) {
    case GL_RED: case GL_GREEN: case GL_BLUE: case GL_ALPHA: case GL_LUMINANCE: case GL_RED_INTEGER:
    case GL_DEPTH_COMPONENT: case GL_STENCIL_INDEX:
      return 1;
    case GL_RG: case GL_RG_INTEGER: case GL_LUMINANCE_ALPHA:
      return 2;
    case GL_RGB: case GL_BGR: case GL_RGB_INTEGER: case GL_BGR_INTEGER:
      return 3;
    case GL_RGBA: case GL_BGRA: case GL_RGBA_INTEGER: case GL_BGRA_INTEGER:
      return 4;
    default:
      return 0;
  }
  // clang-format on
}

}  // namespace

std::uint64_t image_bytes(Enum internal_format, const Extent& extent) {
  const auto [width, height, depth] = extent;
  return depth * (texel_bytes(internal_format) * width * height +
                  block_bytes(internal_format) * ((width + 3) / 4) * ((height + 3) / 4));
}

Extent next_level(Enum target, const Extent& extent) {
  const auto half = [](std::uint64_t length) { return std::max<std::uint64_t>(length / 2, 1); };
  return {half(extent[0]), target == GL_TEXTURE_1D_ARRAY ? extent[1] : half(extent[1]),
          target == GL_TEXTURE_3D ? half(extent[2]) : extent[2]};
}

std::uint64_t host_pixel_bytes(Enum format, Enum type) {
  // clang-format off
  switch (type) {
    case GL_BYTE: case GL_UNSIGNED_BYTE:
      return components_of(format);
    case GL_SHORT: case GL_UNSIGNED_SHORT: case GL_HALF_FLOAT: case kHalfFloatOes:
      return 2 * components_of(format);
    case GL_INT: case GL_UNSIGNED_INT: case GL_FLOAT:
      return 4 * components_of(format);
    case GL_UNSIGNED_BYTE_3_3_2: case GL_UNSIGNED_BYTE_2_3_3_REV:
      return 1;
    case GL_UNSIGNED_SHORT_5_6_5: case GL_UNSIGNED_SHORT_5_6_5_REV: case GL_UNSIGNED_SHORT_4_4_4_4:
    case GL_UNSIGNED_SHORT_4_4_4_4_REV: case GL_UNSIGNED_SHORT_5_5_5_1: case GL_UNSIGNED_SHORT_1_5_5_5_REV:
      return 2;
    case GL_UNSIGNED_INT_8_8_8_8: case GL_UNSIGNED_INT_8_8_8_8_REV: case GL_UNSIGNED_INT_10_10_10_2:
    case GL_UNSIGNED_INT_2_10_10_10_REV: case GL_UNSIGNED_INT_10F_11F_11F_REV: case GL_UNSIGNED_INT_5_9_9_9_REV:
    case GL_UNSIGNED_INT_24_8:
      return 4;
    case GL_FLOAT_32_UNSIGNED_INT_24_8_REV:
      return 8;
    default:
      return 0;
  }
  // clang-format on
}

HostRegion PixelStore::region(Word address, std::uint64_t pixel_bytes, const Extent& extent) const {
  const std::uint64_t row = (row_length > 0 ? row_length : extent[0]) * pixel_bytes;
  const std::uint64_t row_pitch = (row + alignment - 1) / alignment * alignment;
  const std::uint64_t slice_pitch = row_pitch * (image_height > 0 ? image_height : extent[1]);
  // GL_PACK_SKIP_IMAGES and GL_UNPACK_SKIP_IMAGES do not apply to a two-dimensional image.
  const std::uint64_t skipped =
      skip[0] * pixel_bytes + skip[1] * row_pitch + (extent[2] > 1 ? skip[2] * slice_pitch : 0);
  return {address + skipped, extent[0] * pixel_bytes, extent[1], extent[2], row_pitch, slice_pitch};
}

}  // namespace backstall::opengl::api
