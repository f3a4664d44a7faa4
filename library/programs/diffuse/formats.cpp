#include "library/programs/diffuse/formats.hpp"

#include <stdexcept>

#include "library/programs/common/text.hpp"

namespace backstall::diffuse {

Image decode_image(std::string_view file, const Progress& progress) {
  if (file.starts_with("\x89PNG")) return decode_png(file, progress);
  if (file.starts_with("II") || file.starts_with("MM")) return decode_tiff(file, progress);
  if (file.starts_with("PF") || file.starts_with("Pf")) return decode_pfm(file, progress);
  throw std::runtime_error("it is not a TIFF, PNG or PFM image");
}

Encoder encoder_for(const std::string& path) {
  const std::string extension = programs::extension_of(path);
  if (extension == ".png") return encode_png;
  if (extension == ".tif" || extension == ".tiff") return encode_tiff;
  return extension == ".pfm" ? encode_pfm : nullptr;
}

}  // namespace backstall::diffuse
