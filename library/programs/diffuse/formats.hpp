// Reads and writes image files. Failures throw std::runtime_error.

#pragma once

#include <functional>
#include <string_view>

#include "library/programs/common/progress.hpp"
#include "library/programs/diffuse/image.hpp"

namespace backstall::diffuse {

using programs::Progress;
using Sink = std::function<void(std::string_view)>;
using Encoder = void (*)(const Image&, const Sink&, const Progress&);

// Detects the format from the content.
Image decode_image(std::string_view file, const Progress& progress);
// Chooses the format by the file's extension. Null if that is not a supported one.
Encoder encoder_for(const std::string& path);

Image decode_pfm(std::string_view file, const Progress& progress);
Image decode_png(std::string_view file, const Progress& progress);
Image decode_tiff(std::string_view file, const Progress& progress);
void encode_pfm(const Image& image, const Sink& sink, const Progress& progress);
void encode_png(const Image& image, const Sink& sink, const Progress& progress);
void encode_tiff(const Image& image, const Sink& sink, const Progress& progress);

inline double share(std::size_t part, std::size_t whole) {
  return static_cast<double>(part) / static_cast<double>(whole);
}

}  // namespace backstall::diffuse
