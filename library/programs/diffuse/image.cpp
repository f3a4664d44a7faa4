#include "library/programs/diffuse/image.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <limits>
#include <stdexcept>

#include "platform/host_memory.hpp"

namespace backstall::diffuse {
namespace {

template <class Sample>
constexpr float kWhite = std::is_integral_v<Sample> ? std::numeric_limits<Sample>::max() : 1;

template <class Sample>
void unpack_as(const std::byte* samples, const ImageTraits& traits, std::span<Pixel> pixels) {
  // Beyond this the squares of gradients overflow.
  constexpr float kMaxMagnitude = 1e9F;
  const auto next = [&] {
    Sample sample;
    std::memcpy(&sample, samples, sizeof sample);
    samples += sizeof sample;
    const float value = static_cast<float>(sample) / kWhite<Sample>;
    if (!(std::abs(value) <= kMaxMagnitude))
      throw std::runtime_error(
          fmt::format("a pixel is {}; values must be within ±{:g}", value, kMaxMagnitude));
    return value;
  };
  for (Pixel& pixel : pixels) {
    pixel[0] = next();
    pixel[1] = traits.colour ? next() : pixel[0];
    pixel[2] = traits.colour ? next() : pixel[0];
    pixel[3] = traits.alpha ? next() : 1;
  }
}

template <class Sample>
void pack_as(std::span<const Pixel> pixels, const ImageTraits& traits, std::byte* samples) {
  const auto put = [&](float value) {
    if constexpr (std::is_integral_v<Sample>)
      value = (value > 0 ? std::min(value, 1.0F) : 0) * kWhite<Sample> + 0.5F;
    const auto sample = static_cast<Sample>(value);
    std::memcpy(samples, &sample, sizeof sample);
    samples += sizeof sample;
  };
  for (const Pixel& pixel : pixels) {
    put(pixel[0]);
    if (traits.colour) put(pixel[1]);
    if (traits.colour) put(pixel[2]);
    if (traits.alpha) put(pixel[3]);
  }
}

}  // namespace

Image::Image(std::uint64_t width, std::uint64_t height, ImageTraits traits)
    : width_(width), height_(height), traits_(std::move(traits)) {
  if (width == 0 || height == 0) throw std::runtime_error("the image has no pixels");
  if (width > kMaxSide || height > kMaxSide || width * height > kMaxPixels) {
    throw std::runtime_error(fmt::format("{} x {} is too large: the limits are {} pixels, and {} a side",
                                         width, height, kMaxPixels, kMaxSide));
  }
  if (const std::uint64_t available = platform::available_memory();
      width * height * sizeof(Pixel) > available) {
    throw std::runtime_error(fmt::format("{} x {} is too large for the {} MiB that the host has free", width,
                                         height, available >> 20));
  }
  pixels_ = std::make_unique_for_overwrite<Pixel[]>(width * height);
}

void unpack_samples(const std::byte* samples, const ImageTraits& traits, std::span<Pixel> pixels) {
  switch (traits.depth) {
    case Depth::k8Bit: return unpack_as<std::uint8_t>(samples, traits, pixels);
    case Depth::k16Bit: return unpack_as<std::uint16_t>(samples, traits, pixels);
    case Depth::kFloat: return unpack_as<float>(samples, traits, pixels);
  }
}

void pack_samples(std::span<const Pixel> pixels, const ImageTraits& traits, std::byte* samples) {
  switch (traits.depth) {
    case Depth::k8Bit: return pack_as<std::uint8_t>(pixels, traits, samples);
    case Depth::k16Bit: return pack_as<std::uint16_t>(pixels, traits, samples);
    case Depth::kFloat: return pack_as<float>(pixels, traits, samples);
  }
}

}  // namespace backstall::diffuse
