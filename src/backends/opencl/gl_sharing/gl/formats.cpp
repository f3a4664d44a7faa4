#include "backends/opencl/gl_sharing/gl/formats.hpp"

#include <algorithm>
#include <array>

namespace backstall::opencl::gl_sharing {
namespace {

struct Channel {
  cl_channel_type cl_type;
  GLenum type;
  GLint bits;
  GLenum component_type;
  std::array<GLenum, 3> sized;  // The internal formats with one, two and four such channels.
};

constexpr std::array<Channel, 12> kChannels{{
    {CL_UNORM_INT8, GL_UNSIGNED_BYTE, 8, GL_UNSIGNED_NORMALIZED, {GL_R8, GL_RG8, GL_RGBA8}},
    {CL_UNORM_INT16, GL_UNSIGNED_SHORT, 16, GL_UNSIGNED_NORMALIZED, {GL_R16, GL_RG16, GL_RGBA16}},
    {CL_SNORM_INT8, GL_BYTE, 8, GL_SIGNED_NORMALIZED, {GL_R8_SNORM, GL_RG8_SNORM, GL_RGBA8_SNORM}},
    {CL_SNORM_INT16, GL_SHORT, 16, GL_SIGNED_NORMALIZED, {GL_R16_SNORM, GL_RG16_SNORM, GL_RGBA16_SNORM}},
    {CL_HALF_FLOAT, GL_HALF_FLOAT, 16, GL_FLOAT, {GL_R16F, GL_RG16F, GL_RGBA16F}},
    {CL_FLOAT, GL_FLOAT, 32, GL_FLOAT, {GL_R32F, GL_RG32F, GL_RGBA32F}},
    {CL_SIGNED_INT8, GL_BYTE, 8, GL_INT, {GL_R8I, GL_RG8I, GL_RGBA8I}},
    {CL_SIGNED_INT16, GL_SHORT, 16, GL_INT, {GL_R16I, GL_RG16I, GL_RGBA16I}},
    {CL_SIGNED_INT32, GL_INT, 32, GL_INT, {GL_R32I, GL_RG32I, GL_RGBA32I}},
    {CL_UNSIGNED_INT8, GL_UNSIGNED_BYTE, 8, GL_UNSIGNED_INT, {GL_R8UI, GL_RG8UI, GL_RGBA8UI}},
    {CL_UNSIGNED_INT16, GL_UNSIGNED_SHORT, 16, GL_UNSIGNED_INT, {GL_R16UI, GL_RG16UI, GL_RGBA16UI}},
    {CL_UNSIGNED_INT32, GL_UNSIGNED_INT, 32, GL_UNSIGNED_INT, {GL_R32UI, GL_RG32UI, GL_RGBA32UI}},
}};

struct ChannelOrder {
  cl_channel_order cl_order;
  GLenum layout;
  GLenum integer_layout;
  GLint channels;
};

constexpr std::array<ChannelOrder, 3> kOrders{{{CL_R, GL_RED, GL_RED_INTEGER, 1},
                                               {CL_RG, GL_RG, GL_RG_INTEGER, 2},
                                               {CL_RGBA, GL_RGBA, GL_RGBA_INTEGER, 4}}};

}  // namespace

std::optional<Format> format_of(GLenum internal, GLint red_bits, GLenum red_type) {
  constexpr GLenum kBgra8 = 0x93A1;  // Only OpenGL ES has it.
  if (internal == GL_SRGB8_ALPHA8 || internal == GL_SRGB_ALPHA)
    return Format{GL_SRGB8_ALPHA8, GL_RGBA, GL_UNSIGNED_BYTE, CL_sRGBA, CL_UNORM_INT8, 4};
  if (internal == GL_BGRA || internal == kBgra8)
    return Format{GL_BGRA, GL_BGRA, GL_UNSIGNED_BYTE, CL_BGRA, CL_UNORM_INT8, 4};
  // OpenGL 1.0 named a format by its number of channels.
  if (internal == 4) internal = GL_RGBA;
  for (const Channel& channel : kChannels) {
    for (std::size_t i = 0; i < kOrders.size(); ++i) {
      const ChannelOrder& order = kOrders.at(i);
      const bool matches_unsized =
          internal == order.layout && red_bits == channel.bits && red_type == channel.component_type;
      if (internal != channel.sized.at(i) && !matches_unsized) continue;
      const bool integer = channel.component_type == GL_INT || channel.component_type == GL_UNSIGNED_INT;
      return Format{channel.sized.at(i), integer ? order.integer_layout : order.layout,
                    channel.type,        order.cl_order,
                    channel.cl_type,     static_cast<std::size_t>(order.channels * channel.bits / 8)};
    }
  }
  return std::nullopt;
}

Format integer_format_like(const Format& format) {
  const auto* order = std::ranges::find(kOrders, format.order, &ChannelOrder::cl_order);
  return format_of(order->layout, static_cast<GLint>(8 * format.bytes) / order->channels, GL_UNSIGNED_INT)
      .value();
}

}  // namespace backstall::opencl::gl_sharing
