// Parses a MetaImage header: lines of "Field = value", of which ElementDataFile is the last.

#include <algorithm>
#include <optional>
#include <stdexcept>

#include "library/programs/common/text.hpp"
#include "library/programs/isosurface/volume_header.hpp"

namespace backstall::isosurface {
namespace {

using namespace programs;

struct MetaImage {
  VolumeHeader header;
  std::optional<std::array<Vector, 3>> spacing;
  std::vector<double> directions{1, 0, 0, 0, 1, 0, 0, 0, 1};
};

bool is_true(std::string_view value) { return value.find_first_of("Tt1") == 0; }

void take_meta_field(MetaImage& image, std::string_view field, std::string_view value) {
  VolumeHeader& header = image.header;
  if (field == "NDims") {
    if (value != "3") throw std::runtime_error("a volume has 3 axes, not " + in_quotes(value));
  } else if (field == "ElementNumberOfChannels") {
    if (value != "1") throw std::runtime_error("a volume has 1 channel, not " + in_quotes(value));
  } else if (field == "DimSize") {
    header.size = parse_sizes(value);
  } else if (field == "ElementType") {
    header.type = parse_sample_type(value);
  } else if (field == "ElementByteOrderMSB" || field == "BinaryDataByteOrderMSB") {
    header.big_endian = is_true(value);
  } else if (field == "CompressedData") {
    if (is_true(value)) header.encoding = Encoding::kDeflated;
  } else if (field == "BinaryData") {
    if (!is_true(value)) header.encoding = Encoding::kText;
  } else if (field == "HeaderSize") {
    header.skipped_bytes = parse_integer(value, -1, INT32_MAX);
  } else if (field == "ElementSpacing" || (field == "ElementSize" && !image.spacing)) {
    image.spacing = axes_for_spacing(value);
  } else if (field == "Offset" || field == "Origin" || field == "Position") {
    std::ranges::copy(parse_numbers(value, 3), header.origin.begin());
  } else if (field == "TransformMatrix" || field == "Orientation" || field == "Rotation") {
    image.directions = parse_numbers(value, 9);
  }
}

}  // namespace

VolumeHeader parse_metaimage(std::string_view file) {
  MetaImage image;
  for (HeaderLines lines(file); !lines.at_end();) {
    const std::string_view line = lines.next();
    const std::size_t equals = line.find('=');
    if (equals == std::string_view::npos) continue;
    const std::string_view field = trimmed(line.substr(0, equals));
    const std::string_view value = trimmed(line.substr(equals + 1));
    try {
      take_meta_field(image, field, value);
    } catch (const std::runtime_error& error) {
      throw std::runtime_error(std::string(field) + ": " + error.what());
    }
    if (field != "ElementDataFile") continue;

    VolumeHeader& header = image.header;
    if (lower_case(value) != "local") header.data_files = lines.data_files(value);
    header.data_start = lines.position();
    for (std::size_t index = 0; index < image.directions.size(); ++index) {
      const std::size_t axis = index / 3;
      header.axes.at(axis).at(index % 3) =
          image.directions[index] * (image.spacing ? image.spacing->at(axis).at(axis) : 1);
    }
    return header;
  }
  throw std::runtime_error("its header has no ElementDataFile");
}

}  // namespace backstall::isosurface
