// The sizes of images on the device and in host memory.

#include "backends/opengl/api/texels.hpp"

#include <gtest/gtest.h>

#include "backends/opengl/api/opengl.hpp"

namespace backstall::opengl::api {
namespace {

TEST(Texels, ThreeComponentsTakeTheRoomOfFourExceptAt32Bits) {
  EXPECT_EQ(image_bytes(GL_RGB8, {10, 3, 2}), 60U * 4);
  EXPECT_EQ(image_bytes(GL_RGB16F, {10, 3, 2}), 60U * 8);
  EXPECT_EQ(image_bytes(GL_RGB32F, {10, 3, 2}), 60U * 12);
}

TEST(Texels, CompressedImagesTakeWholeBlocks) {
  EXPECT_EQ(image_bytes(GL_COMPRESSED_RGB_S3TC_DXT1_EXT, {5, 4, 1}), 2U * 8);
  EXPECT_EQ(image_bytes(GL_COMPRESSED_RGBA_BPTC_UNORM, {1, 1, 3}), 3U * 16);
}

TEST(Texels, UnknownFormatsHaveNoSize) {
  EXPECT_EQ(image_bytes(GL_TRIANGLE_FAN, {4, 4, 1}), 0U);
  EXPECT_EQ(host_pixel_bytes(GL_TRIANGLE_FAN, GL_FLOAT), 0U);
}

TEST(Texels, MipLevelsKeepTheirLayers) {
  EXPECT_EQ(next_level(GL_TEXTURE_3D, {9, 1, 4}), (Extent{4, 1, 2}));
  EXPECT_EQ(next_level(GL_TEXTURE_2D_ARRAY, {8, 8, 4}), (Extent{4, 4, 4}));
  EXPECT_EQ(next_level(GL_TEXTURE_1D_ARRAY, {8, 8, 1}), (Extent{4, 8, 1}));
}

TEST(Texels, APackedTypeGivesTheSizeOfAWholePixel) {
  EXPECT_EQ(host_pixel_bytes(GL_RGB, GL_HALF_FLOAT), 6U);
  EXPECT_EQ(host_pixel_bytes(GL_RGB, GL_UNSIGNED_SHORT_5_6_5), 2U);
}

TEST(Texels, HostRowsAreAlignedAndSkipped) {
  EXPECT_EQ(PixelStore().region(1000, 3, {5, 2, 1}), (HostRegion{1000, 15, 2, 1, 16, 32}));
  const PixelStore store{.alignment = 1, .row_length = 10, .image_height = 4, .skip = {1, 2, 3}};
  EXPECT_EQ(store.region(1000, 3, {5, 2, 1}), (HostRegion{1000 + 3 + 60, 15, 2, 1, 30, 120}));
  EXPECT_EQ(store.region(1000, 3, {5, 2, 2}), (HostRegion{1000 + 3 + 60 + 360, 15, 2, 2, 30, 120}));
}

}  // namespace
}  // namespace backstall::opengl::api
