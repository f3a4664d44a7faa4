// Parses a NRRD header: lines of "field: value" up to an empty line. The samples follow that line, unless a
// field names their file.

#include <algorithm>
#include <stdexcept>

#include "library/programs/common/text.hpp"
#include "library/programs/isosurface/volume_header.hpp"

namespace backstall::isosurface {
namespace {

using namespace programs;

Encoding nrrd_encoding(const std::string& name) {
  if (name == "raw") return Encoding::kRaw;
  if (name == "gzip" || name == "gz") return Encoding::kDeflated;
  if (name == "ascii" || name == "text" || name == "txt") return Encoding::kText;
  throw std::runtime_error(in_quotes(name) + " is not raw, gzip or text");
}

void take_nrrd_field(VolumeHeader& header, const std::string& field, std::string_view value,
                     HeaderLines& lines) {
  if (field == "dimension") {
    if (value != "3") throw std::runtime_error("a volume has 3 axes, not " + in_quotes(value));
  } else if (field == "sizes") {
    header.size = parse_sizes(value);
  } else if (field == "type") {
    header.type = parse_sample_type(value);
  } else if (field == "encoding") {
    header.encoding = nrrd_encoding(lower_case(value));
  } else if (field == "endian") {
    header.big_endian = lower_case(value) == "big";
    if (!header.big_endian && lower_case(value) != "little")
      throw std::runtime_error(in_quotes(value) + " is neither little nor big");
  } else if (field == "spacings") {
    // A header that has "space directions" gives every spacing as unknown, which must not replace those axes.
    if (const auto axes = axes_for_spacing(value); axes != VolumeHeader().axes) header.axes = axes;
  } else if (field == "spacedirections") {
    const std::vector<double> numbers = parse_numbers(value, 9);
    for (std::size_t index = 0; index < numbers.size(); ++index)
      header.axes.at(index / 3).at(index % 3) = numbers[index];
  } else if (field == "spaceorigin") {
    std::ranges::copy(parse_numbers(value, 3), header.origin.begin());
  } else if (field == "lineskip") {
    header.skipped_lines = parse_integer(value, 0, INT32_MAX);
  } else if (field == "byteskip") {
    header.skipped_bytes = parse_integer(value, -1, INT32_MAX);
  } else if (field == "datafile") {
    header.data_files = lines.data_files(value);
  }
}

}  // namespace

VolumeHeader parse_nrrd(std::string_view file) {
  VolumeHeader header;
  HeaderLines lines(file);
  lines.next();
  for (std::string_view line; !lines.at_end() && !(line = lines.next()).empty();) {
    const std::size_t colon = line.find(':');
    if (line.starts_with('#') || line.find(":=") != std::string_view::npos) continue;
    if (colon == std::string_view::npos)
      throw std::runtime_error("its header has a line that is no field: " + in_quotes(line));
    std::string field = lower_case(line.substr(0, colon));
    std::erase(field, ' ');
    try {
      take_nrrd_field(header, field, trimmed(line.substr(colon + 1)), lines);
    } catch (const std::runtime_error& error) {
      throw std::runtime_error(std::string(line.substr(0, colon)) + ": " + error.what());
    }
  }
  header.data_start = lines.position();
  if (header.encoding == Encoding::kDeflated) std::swap(header.skipped_bytes, header.skipped_inflated_bytes);
  return header;
}

}  // namespace backstall::isosurface
