#include "library/programs/isosurface/volume_header.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <stdexcept>

#include "library/programs/common/text.hpp"

namespace backstall::isosurface {
namespace {

using namespace programs;

std::vector<std::string_view> exactly(std::size_t count, std::string_view text) {
  std::vector<std::string_view> words = split(text, " \t,()x");
  if (words.size() != count)
    throw std::runtime_error(fmt::format("{} is not {} numbers", in_quotes(text), count));
  return words;
}

// The pattern has one printf-style number, such as %03d.
std::vector<std::string> numbered_files(const std::vector<std::string_view>& words) {
  constexpr std::size_t kMaxNameBytes = 255;
  const std::string_view pattern = words[0];
  const std::size_t start = pattern.find('%');
  const std::size_t end = pattern.find_first_not_of("0123456789", start + 1);
  if (end == std::string_view::npos || (pattern[end] != 'd' && pattern[end] != 'i') ||
      pattern.size() > kMaxNameBytes)
    throw std::runtime_error(in_quotes(pattern) + " is not a pattern such as slice%03d.raw");
  const std::int64_t width =
      end > start + 1 ? parse_integer(pattern.substr(start + 1, end - start - 1), 0, 20) : 0;
  const std::int64_t first = parse_integer(words[1], INT32_MIN, INT32_MAX);
  const std::int64_t last = parse_integer(words[2], INT32_MIN, INT32_MAX);
  const std::int64_t step = parse_integer(words[3], INT32_MIN, INT32_MAX);
  if (step == 0 || (last - first) / step < 0 || (last - first) / step >= kMaxSide)
    throw std::runtime_error("its pattern gives no data files, or too many");
  std::vector<std::string> names;
  for (std::int64_t number = first; step > 0 ? number <= last : number >= last; number += step) {
    const std::string digits = pattern[start + 1] == '0' ? fmt::format("{:0{}}", number, width)
                                                         : fmt::format("{:{}}", number, width);
    names.push_back(fmt::format("{}{}{}", pattern.substr(0, start), digits, pattern.substr(end + 1)));
  }
  return names;
}

}  // namespace

VolumeHeader parse_header(std::string_view file) {
  constexpr std::size_t kSniffed = 1 << 16;
  const bool is_nrrd = file.starts_with("NRRD");
  if (!is_nrrd && file.substr(0, kSniffed).find("NDims") == std::string_view::npos)
    throw std::runtime_error("it is neither NRRD nor MetaImage; a raw volume needs --size and --type");
  VolumeHeader header = is_nrrd ? parse_nrrd(file) : parse_metaimage(file);
  if (header.size[0] == 0) throw std::runtime_error("its header gives no sizes");
  if (header.type.bytes == 0) throw std::runtime_error("its header gives no type");
  return header;
}

SampleType parse_sample_type(std::string_view name) {
  constexpr std::array<std::pair<std::string_view, SampleType>, 5> kNames{{
      {"uint8,uint8_t,uchar,unsigned char,met_uchar", {1, false}},
      {"int8,int8_t,signed char,met_char", {1, true}},
      {"uint16,uint16_t,ushort,unsigned short,unsigned short int,met_ushort", {2, false}},
      {"int16,int16_t,short,short int,signed short,signed short int,met_short", {2, true}},
      {"float,float32,met_float", {4, true}},
  }};
  for (const auto& [names, type] : kNames) {
    if (std::ranges::count(split(names, ","), lower_case(name)) > 0) return type;
  }
  throw std::runtime_error(
      fmt::format("the type {} is not uint8, int8, uint16, int16 or float", in_quotes(name)));
}

std::array<std::uint64_t, 3> parse_sizes(std::string_view text) {
  std::array<std::uint64_t, 3> size{};
  std::ranges::transform(exactly(3, text), size.begin(),
                         [](auto word) { return parse_integer(word, 1, kMaxSide); });
  return size;
}

std::vector<double> parse_numbers(std::string_view text, std::size_t count) {
  std::vector<double> numbers;
  for (const std::string_view word : exactly(count, text)) numbers.push_back(parse_number(word));
  return numbers;
}

std::array<Vector, 3> axes_for_spacing(std::string_view text) {
  const std::vector<std::string_view> words = exactly(3, text);
  std::array<Vector, 3> axes{};
  // NRRD writes "nan" for a spacing that is unknown.
  for (std::size_t axis = 0; axis < 3; ++axis)
    axes.at(axis).at(axis) = lower_case(words[axis]) == "nan" ? 1 : parse_number(words[axis]);
  return axes;
}

std::string_view HeaderLines::next() {
  const std::size_t end = std::min(file_.substr(0, kMaxHeaderBytes).find('\n', position_), file_.size());
  if (end > kMaxHeaderBytes) throw std::runtime_error("its header has no end");
  const std::string_view line = file_.substr(position_, end - position_);
  position_ = std::min(end + 1, file_.size());
  return trimmed(line);
}

std::vector<std::string> HeaderLines::data_files(std::string_view value) {
  const std::vector<std::string_view> words = split(value, " \t");
  if (words.empty()) throw std::runtime_error("its header names no data file");
  if (words.size() >= 4 && words[0].find('%') != std::string_view::npos) return numbered_files(words);
  if (words[0] != "LIST") return {std::string(value)};
  std::vector<std::string> names;
  while (!at_end() && std::ssize(names) <= kMaxSide) {
    if (const std::string_view name = next(); !name.empty()) names.emplace_back(name);
  }
  if (names.empty()) throw std::runtime_error("its list of data files is empty");
  return names;
}

}  // namespace backstall::isosurface
