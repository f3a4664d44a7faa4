#pragma once

#include "library/programs/common/progress.hpp"
#include "library/programs/isosurface/volume_header.hpp"
#include "platform/file.hpp"

namespace backstall::isosurface {

// A volume's samples, mapped from a file, so that it need not fit in memory. Failures throw
// std::runtime_error.
class Volume {
 public:
  // `file` is the one with the header, and must outlive the volume. Data files are looked for in `folder`.
  // Samples that are compressed, text or in several files are unpacked to a temporary one.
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
