// Parses the headers of volume files, which describe the samples' layout. Failures throw std::runtime_error.

#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace backstall::isosurface {

using Vector = std::array<double, 3>;

inline constexpr std::int64_t kMaxSide = 1 << 20;
inline constexpr std::size_t kMaxHeaderBytes = 16 << 20;

struct SampleType {
  unsigned bytes = 0;  // A sample of four bytes is a float.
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
  // Each file holds an equal part of the samples. If there are no files, the samples are in the header's own
  // file, from `data_start` on.
  std::vector<std::string> data_files;
  std::size_t data_start = 0;
  std::int64_t skipped_lines = 0;
  std::int64_t skipped_bytes = 0;  // -1 means that the samples are at the file's end.
  std::int64_t skipped_inflated_bytes = 0;

  [[nodiscard]] std::uint64_t slice_bytes() const { return size[0] * size[1] * type.bytes; }
  [[nodiscard]] std::uint64_t bytes() const { return slice_bytes() * size[2]; }
};

// Detects NRRD or MetaImage from the content.
VolumeHeader parse_header(std::string_view file);
VolumeHeader parse_nrrd(std::string_view file);
VolumeHeader parse_metaimage(std::string_view file);

// These serve both formats, and the options that describe a raw file. Values may be separated by spaces,
// commas or an x.
SampleType parse_sample_type(std::string_view name);
std::array<std::uint64_t, 3> parse_sizes(std::string_view text);
std::vector<double> parse_numbers(std::string_view text, std::size_t count);
std::array<Vector, 3> axes_for_spacing(std::string_view text);

// Reads a header line by line, and trims each line.
class HeaderLines {
 public:
  explicit HeaderLines(std::string_view file) : file_(file) {}

  [[nodiscard]] bool at_end() const { return position_ >= file_.size(); }
  [[nodiscard]] std::size_t position() const { return position_; }
  std::string_view next();
  // `value` is one file name, a pattern with its first number, last number and step, or LIST, which means
  // that the following lines are the names.
  std::vector<std::string> data_files(std::string_view value);

 private:
  std::string_view file_;
  std::size_t position_ = 0;
};

}  // namespace backstall::isosurface
