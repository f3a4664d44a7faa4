// Reads and writes PNG images with libpng.

#include <png.h>

#include <bit>
#include <cstring>
#include <stdexcept>
#include <vector>

#include "library/programs/diffuse/formats.hpp"

namespace backstall::diffuse {
namespace {

// Owns libpng's state for reading or for writing.
class Png {
 public:
  explicit Png(bool reading)
      : reading_(reading),
        png_((reading ? png_create_read_struct : png_create_write_struct)(
            PNG_LIBPNG_VER_STRING, this, fail, [](png_structp, png_const_charp) {})),
        info_(png_create_info_struct(png_)) {
    if (info_ == nullptr) throw std::bad_alloc();
  }
  Png(const Png&) = delete;
  Png& operator=(const Png&) = delete;
  ~Png() {
    reading_ ? png_destroy_read_struct(&png_, &info_, nullptr) : png_destroy_write_struct(&png_, &info_);
  }

  // At an error libpng leaves `calls` by longjmp, so `calls` must not hold objects with destructors.
  template <class Calls>
  void call_libpng(const Calls& calls) {
    if (setjmp(png_jmpbuf(png_)) != 0) throw std::runtime_error("PNG: " + error_);
    calls(png_, info_);
  }

 private:
  static void fail(png_structp png, png_const_charp message) {
    static_cast<Png*>(png_get_error_ptr(png))->error_ = message;
    png_longjmp(png, 1);
  }

  bool reading_;
  std::string error_;
  png_structp png_;
  png_infop info_;
};

void read_png_bytes(png_structp png, png_bytep bytes, std::size_t count) {
  auto& rest = *static_cast<std::string_view*>(png_get_io_ptr(png));
  if (count > rest.size()) png_error(png, "the file is cut short");
  std::memcpy(bytes, rest.data(), count);
  rest.remove_prefix(count);
}

void write_png_bytes(png_structp png, png_bytep bytes, std::size_t count) {
  static_cast<std::string*>(png_get_io_ptr(png))->append(reinterpret_cast<const char*>(bytes), count);
}

void use_host_byte_order(png_structp png) {
  if (std::endian::native == std::endian::little) png_set_swap(png);
}

}  // namespace

Image decode_png(std::string_view file, const Progress& progress) {
  Png reader(true);
  ImageTraits traits;
  std::size_t width = 0;
  std::size_t height = 0;
  int passes = 1;
  reader.call_libpng([&](png_structp png, png_infop info) {
    png_set_read_fn(png, &file, read_png_bytes);
    png_set_user_limits(png, PNG_UINT_31_MAX, PNG_UINT_31_MAX);
    // Skip text and other ancillary chunks, which can decompress to far more than the image.
    png_set_keep_unknown_chunks(png, PNG_HANDLE_CHUNK_NEVER, nullptr, -1);
    png_set_keep_unknown_chunks(png, PNG_HANDLE_CHUNK_AS_DEFAULT, reinterpret_cast<png_const_bytep>("iCCP"),
                                1);
    png_read_info(png, info);
    width = png_get_image_width(png, info);
    height = png_get_image_height(png, info);
    traits.colour = (png_get_color_type(png, info) & PNG_COLOR_MASK_COLOR) != 0;
    traits.alpha = (png_get_color_type(png, info) & PNG_COLOR_MASK_ALPHA) != 0 ||
                   png_get_valid(png, info, PNG_INFO_tRNS) != 0;
    traits.depth = png_get_bit_depth(png, info) == 16 ? Depth::k16Bit : Depth::k8Bit;
    png_charp name = nullptr;
    png_bytep profile = nullptr;
    png_uint_32 size = 0;
    int compression = 0;
    if (png_get_iCCP(png, info, &name, &compression, &profile, &size) != 0)
      traits.icc_profile.assign(reinterpret_cast<const char*>(profile), size);
  });
  Image image(width, height, traits);
  reader.call_libpng([&](png_structp png, png_infop info) {
    png_set_expand(png);
    use_host_byte_order(png);
    passes = png_set_interlace_handling(png);
    png_read_update_info(png, info);
  });
  // Decode the whole file before converting it to floats, so that a damaged file fails early and uses little
  // memory.
  const std::size_t row_bytes = width * traits.channels() * traits.sample_bytes();
  const auto samples = std::make_unique_for_overwrite<std::byte[]>(row_bytes * height);
  const std::size_t rows = height * static_cast<std::size_t>(passes);
  for (std::size_t row = 0; row < rows; ++row) {
    progress(share(row, rows));
    reader.call_libpng([&](png_structp png, png_infop) {
      png_read_row(png, reinterpret_cast<png_bytep>(&samples[row % height * row_bytes]), nullptr);
    });
  }
  reader.call_libpng([](png_structp png, png_infop) { png_read_end(png, nullptr); });
  for (std::size_t y = 0; y < height; ++y) unpack_samples(&samples[y * row_bytes], traits, image.row(y));
  return image;
}

void encode_png(const Image& image, const Sink& sink, const Progress& progress) {
  ImageTraits traits = image.traits();
  traits.depth = std::min(traits.depth, Depth::k16Bit);
  Png writer(false);
  std::string encoded;
  writer.call_libpng([&](png_structp png, png_infop info) {
    png_set_write_fn(png, &encoded, write_png_bytes, [](png_structp) {});
    png_set_user_limits(png, PNG_UINT_31_MAX, PNG_UINT_31_MAX);
    // A profile that libpng objects to is left out.
    png_set_benign_errors(png, 1);
    png_set_IHDR(png, info, static_cast<png_uint_32>(image.width()), static_cast<png_uint_32>(image.height()),
                 static_cast<int>(8 * traits.sample_bytes()),
                 (traits.colour ? PNG_COLOR_MASK_COLOR : 0) | (traits.alpha ? PNG_COLOR_MASK_ALPHA : 0),
                 PNG_INTERLACE_NONE, PNG_COMPRESSION_TYPE_DEFAULT, PNG_FILTER_TYPE_DEFAULT);
    if (!traits.icc_profile.empty()) {
      png_set_iCCP(png, info, "ICC profile", PNG_COMPRESSION_TYPE_BASE,
                   reinterpret_cast<png_const_bytep>(traits.icc_profile.data()),
                   static_cast<png_uint_32>(traits.icc_profile.size()));
    }
    png_write_info(png, info);
    use_host_byte_order(png);
  });
  std::vector<std::byte> samples(image.width() * traits.channels() * traits.sample_bytes());
  std::vector<Pixel> row;
  for (std::size_t y = 0; y < image.height(); ++y) {
    progress(share(y, image.height()));
    row.assign(image.row(y).begin(), image.row(y).end());
    // PNG has no premultiplied alpha.
    for (Pixel& pixel : row) {
      for (std::size_t channel = 0; channel < 3 && traits.premultiplied && pixel[3] > 0; ++channel)
        pixel[channel] /= pixel[3];
    }
    pack_samples(row, traits, samples.data());
    writer.call_libpng([&](png_structp png, png_infop) {
      png_write_row(png, reinterpret_cast<png_const_bytep>(samples.data()));
      if (y + 1 == image.height()) png_write_end(png, nullptr);
    });
    sink(encoded);
    encoded.clear();
  }
}

}  // namespace backstall::diffuse
