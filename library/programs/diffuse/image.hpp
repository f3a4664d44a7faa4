// An image in host memory, and the conversion between its pixels and a file's samples.

#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <span>
#include <string>

namespace backstall::diffuse {

using Pixel = std::array<float, 4>;

inline constexpr std::uint64_t kMaxSide = 1 << 20;
inline constexpr std::uint64_t kMaxPixels = 1 << 29;

enum class Depth { k8Bit, k16Bit, kFloat };

// The input file's properties other than its pixels, which the output file keeps.
struct ImageTraits {
  bool colour = true;
  bool alpha = false;
  Depth depth = Depth::kFloat;
  bool premultiplied = false;
  std::uint16_t orientation = 1;  // As in TIFF.
  std::string icc_profile;

  [[nodiscard]] unsigned channels() const { return (colour ? 3 : 1) + (alpha ? 1 : 0); }
  [[nodiscard]] unsigned sample_bytes() const { return 1U << static_cast<unsigned>(depth); }
};

// RGBA floats, top row first. A file's integer samples are scaled to the range 0 to 1.
class Image {
 public:
  // Throws if the image is too large. The pixels are undefined, and take no memory until they are written.
  Image(std::uint64_t width, std::uint64_t height, ImageTraits traits);

  [[nodiscard]] std::size_t width() const { return width_; }
  [[nodiscard]] std::size_t height() const { return height_; }
  [[nodiscard]] const ImageTraits& traits() const { return traits_; }
  [[nodiscard]] std::span<Pixel> row(std::size_t y) { return {&pixels_[y * width_], width_}; }
  [[nodiscard]] std::span<const Pixel> row(std::size_t y) const { return {&pixels_[y * width_], width_}; }

 private:
  std::size_t width_;
  std::size_t height_;
  ImageTraits traits_;
  std::unique_ptr<Pixel[]> pixels_;
};

// These convert between pixels and a file's interleaved samples, in the host's byte order. Unpacking throws
// at a sample that is not finite, because diffusion would spread it over the whole image.
void unpack_samples(const std::byte* samples, const ImageTraits& traits, std::span<Pixel> pixels);
void pack_samples(std::span<const Pixel> pixels, const ImageTraits& traits, std::byte* samples);

}  // namespace backstall::diffuse
