// Reads and writes TIFF images with libtiff.

#include <fmt/core.h>

#include <cstring>
#include <optional>
#include <stdexcept>
#include <vector>

#include "library/programs/diffuse/formats.hpp"
#include "library/programs/diffuse/tiff_stream.hpp"

namespace backstall::diffuse {
namespace {

using Short = std::uint16_t;
using Long = std::uint32_t;

ImageTraits traits_of(const TiffStream& tiff) {
  const auto photometric = tiff.field<Short>(TIFFTAG_PHOTOMETRIC, PHOTOMETRIC_MINISBLACK);
  ImageTraits traits{.colour = photometric != PHOTOMETRIC_MINISBLACK && photometric != PHOTOMETRIC_MINISWHITE,
                     .depth = Depth::k8Bit,
                     .orientation = tiff.field<Short>(TIFFTAG_ORIENTATION)};
  Short extras = 0;
  Short* kinds = nullptr;
  TIFFGetField(tiff.get(), TIFFTAG_EXTRASAMPLES, &extras, &kinds);
  traits.alpha = extras > 0;
  traits.premultiplied = traits.alpha && kinds[0] == EXTRASAMPLE_ASSOCALPHA;
  Long size = 0;
  const char* profile = nullptr;
  if (photometric != PHOTOMETRIC_SEPARATED &&
      TIFFGetField(tiff.get(), TIFFTAG_ICCPROFILE, &size, &profile) != 0)
    traits.icc_profile.assign(profile, size);
  return traits;
}

// Nothing if the samples are not simply grey or RGB values.
std::optional<Depth> plain_depth(const TiffStream& tiff) {
  const auto bits = tiff.field<Short>(TIFFTAG_BITSPERSAMPLE);
  const auto format = tiff.field<Short>(TIFFTAG_SAMPLEFORMAT);
  if (!(format == SAMPLEFORMAT_UINT && bits <= 16) && !(format == SAMPLEFORMAT_IEEEFP && bits == 32)) {
    throw std::runtime_error(
        fmt::format("its {}-bit samples are neither unsigned, of up to 16 bits, nor 32-bit floats", bits));
  }
  const auto photometric = tiff.field<Short>(TIFFTAG_PHOTOMETRIC, PHOTOMETRIC_MINISBLACK);
  if ((photometric != PHOTOMETRIC_MINISBLACK && photometric != PHOTOMETRIC_RGB) || bits % 8 != 0)
    return std::nullopt;
  if (bits == 8) return Depth::k8Bit;
  return bits == 16 ? Depth::k16Bit : Depth::kFloat;
}

// A strip or a tile.
struct Block {
  std::size_t width;
  std::size_t height;
  bool is_tile;
};

Block block_of(const TiffStream& tiff, const Image& image) {
  constexpr std::uint64_t kTileAllowance = 1 << 24;
  if (TIFFIsTiled(tiff.get()) == 0) {
    const std::size_t rows = std::min<std::size_t>(tiff.field<Long>(TIFFTAG_ROWSPERSTRIP), image.height());
    tiff.require(rows > 0);
    return {image.width(), rows, false};
  }
  const Block tile{tiff.field<Long>(TIFFTAG_TILEWIDTH), tiff.field<Long>(TIFFTAG_TILELENGTH), true};
  tiff.require(tile.width > 0 && tile.height > 0);
  // Each tile is decoded whole, however little of it is in the image.
  const std::uint64_t covered = ((image.width() - 1) / tile.width + 1) * tile.width *
                                std::min(tile.height, kMaxPixels) * ((image.height() - 1) / tile.height + 1);
  if (tile.width > kMaxSide || covered > 4 * image.width() * image.height() + kTileAllowance)
    throw std::runtime_error("its tiles are far larger than the image");
  return tile;
}

void read_plain(const TiffStream& tiff, Image& image, const Progress& progress) {
  constexpr std::size_t kMaxSamples = 16;
  const ImageTraits& traits = image.traits();
  const std::size_t samples = tiff.field<Short>(TIFFTAG_SAMPLESPERPIXEL);
  if (samples < traits.channels() || samples > kMaxSamples)
    throw std::runtime_error(fmt::format("it has {} samples a pixel", samples));
  const bool separate = tiff.field<Short>(TIFFTAG_PLANARCONFIG) == PLANARCONFIG_SEPARATE;
  const Block block = block_of(tiff, image);
  const std::size_t planes = separate ? traits.channels() : 1;
  const std::size_t stored_bytes = (separate ? 1 : samples) * traits.sample_bytes();
  const std::size_t wanted_bytes = (separate ? 1 : traits.channels()) * traits.sample_bytes();
  const std::size_t plane_bytes = block.width * block.height * stored_bytes;
  const auto decoded = std::make_unique_for_overwrite<std::byte[]>(planes * plane_bytes);
  std::vector<std::byte> row(block.width * planes * wanted_bytes);

  for (Long top = 0; top < image.height(); top += block.height) {
    const std::size_t rows = std::min(block.height, image.height() - top);
    for (Long left = 0; left < image.width(); left += block.width) {
      progress(share(top, image.height()));
      for (Short plane = 0; std::size_t{plane} < planes; ++plane) {
        const auto size = static_cast<tmsize_t>(rows * block.width * stored_bytes);
        std::byte* bytes = &decoded[plane * plane_bytes];
        tiff.require(
            size ==
            (block.is_tile
                 ? TIFFReadEncodedTile(tiff.get(), TIFFComputeTile(tiff.get(), left, top, 0, plane), bytes,
                                       size)
                 : TIFFReadEncodedStrip(tiff.get(), TIFFComputeStrip(tiff.get(), top, plane), bytes, size)));
      }
      const std::size_t columns = std::min(block.width, image.width() - left);
      for (std::size_t y = 0; y < rows; ++y) {
        for (std::size_t x = 0; x < columns; ++x) {
          for (std::size_t plane = 0; plane < planes; ++plane) {
            std::memcpy(&row[(x * planes + plane) * wanted_bytes],
                        &decoded[plane * plane_bytes + (y * block.width + x) * stored_bytes], wanted_bytes);
          }
        }
        unpack_samples(row.data(), traits, image.row(top + y).subspan(left, columns));
      }
    }
  }
}

// Palettes, YCbCr, CMYK and packed bits, which libtiff turns into 8-bit RGBA.
void read_converted(const TiffStream& tiff, Image& image, const Progress& progress) {
  std::array<char, 1024> error_message{};
  if (TIFFRGBAImageOK(tiff.get(), error_message.data()) == 0)
    throw std::runtime_error(std::string("TIFF: ") + error_message.data());
  block_of(tiff, image);
  const auto raster = std::make_unique_for_overwrite<Long[]>(image.width() * image.height());
  tiff.require(TIFFReadRGBAImageOriented(tiff.get(), static_cast<Long>(image.width()),
                                         static_cast<Long>(image.height()), raster.get(),
                                         image.traits().orientation, 1) != 0);
  const Long* packed = raster.get();
  const auto level = [](Long value) { return static_cast<float>(value) / UINT8_MAX; };
  for (std::size_t y = 0; y < image.height(); ++y) {
    progress(share(y, image.height()));
    for (Pixel& pixel : image.row(y)) {
      pixel = {level(TIFFGetR(*packed)), level(TIFFGetG(*packed)), level(TIFFGetB(*packed)),
               level(TIFFGetA(*packed))};
      ++packed;
    }
  }
}

}  // namespace

Image decode_tiff(std::string_view file, const Progress& progress) {
  const std::unique_ptr<TiffStream> tiff = TiffStream::for_reading(file);
  const std::optional<Depth> depth = plain_depth(*tiff);
  ImageTraits traits = traits_of(*tiff);
  traits.depth = depth.value_or(Depth::k8Bit);
  if (!depth) traits.premultiplied = traits.alpha;
  Image image(tiff->field<Long>(TIFFTAG_IMAGEWIDTH), tiff->field<Long>(TIFFTAG_IMAGELENGTH), traits);
  (depth ? read_plain : read_converted)(*tiff, image, progress);
  return image;
}

void encode_tiff(const Image& image, const Sink& sink, const Progress& progress) {
  constexpr std::size_t kMaxClassicTiffBytes = 0xF0000000;
  const ImageTraits& traits = image.traits();
  std::vector<std::byte> samples(image.width() * traits.channels() * traits.sample_bytes());
  const std::unique_ptr<TiffStream> tiff =
      TiffStream::for_writing(samples.size() * image.height() > kMaxClassicTiffBytes);
  const auto set = [&](ttag_t tag, auto... values) {
    tiff->require(TIFFSetField(tiff->get(), tag, values...) != 0);
  };
  set(TIFFTAG_IMAGEWIDTH, static_cast<Long>(image.width()));
  set(TIFFTAG_IMAGELENGTH, static_cast<Long>(image.height()));
  set(TIFFTAG_SAMPLESPERPIXEL, traits.channels());
  set(TIFFTAG_BITSPERSAMPLE, 8 * traits.sample_bytes());
  set(TIFFTAG_SAMPLEFORMAT, traits.depth == Depth::kFloat ? SAMPLEFORMAT_IEEEFP : SAMPLEFORMAT_UINT);
  set(TIFFTAG_PHOTOMETRIC, traits.colour ? PHOTOMETRIC_RGB : PHOTOMETRIC_MINISBLACK);
  set(TIFFTAG_PLANARCONFIG, PLANARCONFIG_CONTIG);
  set(TIFFTAG_ORIENTATION, traits.orientation);
  set(TIFFTAG_ROWSPERSTRIP, TIFFDefaultStripSize(tiff->get(), 0));
  const Short alpha_kind = traits.premultiplied ? EXTRASAMPLE_ASSOCALPHA : EXTRASAMPLE_UNASSALPHA;
  if (traits.alpha) set(TIFFTAG_EXTRASAMPLES, 1, &alpha_kind);
  if (!traits.icc_profile.empty())
    set(TIFFTAG_ICCPROFILE, static_cast<Long>(traits.icc_profile.size()), traits.icc_profile.data());
  for (Long y = 0; y < image.height(); ++y) {
    progress(share(y, image.height()));
    pack_samples(image.row(y), traits, samples.data());
    tiff->require(TIFFWriteScanline(tiff->get(), samples.data(), y, 0) == 1);
  }
  tiff->require(TIFFFlush(tiff->get()) == 1);
  sink(tiff->bytes());
}

}  // namespace backstall::diffuse
