// Reads a volume's samples, whether they are raw, compressed or text.

#pragma once

#include "library/programs/common/progress.hpp"
#include "library/programs/isosurface/volume_header.hpp"
#include "platform/file.hpp"

namespace backstall::isosurface {

// The samples are mapped from a file, so the volume need not fit in memory. Failures throw
// std::runtime_error.
class Volume {
 public:
  // `file` is the content of the file with the header, and must outlive the volume. Data files are looked for
  // in `folder`. Samples that are compressed, text or in several files are unpacked into a temporary file.
  Volume(VolumeHeader header, std::string_view file, const std::string& folder,
         const programs::Progress& progress);

  [[nodiscard]] const VolumeHeader& header() const { return header_; }
  [[nodiscard]] std::span<const std::byte> samples() const { return std::as_bytes(std::span(samples_)); }
  [[nodiscard]] float sample(std::uint64_t index) const;
  [[nodiscard]] bool corners_reach(float level) const;

 private:
  VolumeHeader header_;
  platform::Mapping mapping_;
  std::string_view samples_;
};

}  // namespace backstall::isosurface
