#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

// What a volume's file says of its samples. Failures throw std::runtime_error.
namespace backstall::isosurface {

using Vector = std::array<double, 3>;

inline constexpr std::int64_t kMaxSide = 1 << 20;
inline constexpr std::size_t kMaxHeaderBytes = 16 << 20;

struct SampleType {
  unsigned bytes = 0;  // Those of four are floats.
  bool is_signed = false;
};

enum class Encoding { kRaw, kDeflated, kText };

struct VolumeHeader {
  std::array<std::uint64_t, 3> size{};  // The first axis runs fastest.
  SampleType type;
  bool big_endian = false;
  // The step in space from a sample to the next on each axis.
  std::array<Vector, 3> axes{{{1, 0, 0}, {0, 1, 0}, {0, 0, 1}}};
  Vector origin{};

  Encoding encoding = Encoding::kRaw;
  // Each has an equal part of the samples. With none, they are in the header's file, from `data_start` on.
  std::vector<std::string> data_files;
  std::size_t data_start = 0;
  std::int64_t skipped_lines = 0;
  std::int64_t skipped_bytes = 0;  // -1: the samples end with the file.
  std::int64_t skipped_inflated_bytes = 0;

  [[nodiscard]] std::uint64_t slice_bytes() const { return size[0] * size[1] * type.bytes; }
  [[nodiscard]] std::uint64_t bytes() const { return slice_bytes() * size[2]; }
};

// Tells NRRD from MetaImage by the content.
VolumeHeader parse_header(std::string_view file);
VolumeHeader parse_nrrd(std::string_view file);
VolumeHeader parse_metaimage(std::string_view file);

// For both formats, and for the options that describe a raw file. Values may be parted by spaces, commas or
// x.
SampleType parse_sample_type(std::string_view name);
std::array<std::uint64_t, 3> parse_sizes(std::string_view text);
std::vector<double> parse_numbers(std::string_view text, std::size_t count);
std::array<Vector, 3> axes_for_spacing(std::string_view text);

// Hands out a header's lines, without their surrounding space.
class HeaderLines {
 public:
  explicit HeaderLines(std::string_view file) : file_(file) {}

  [[nodiscard]] bool at_end() const { return position_ >= file_.size(); }
  [[nodiscard]] std::size_t position() const { return position_; }
  std::string_view next();
  // One name, a pattern with its first, last and step, or LIST for the lines that follow.
  std::vector<std::string> data_files(std::string_view value);

 private:
  std::string_view file_;
  std::size_t position_ = 0;
};

}  // namespace backstall::isosurface
