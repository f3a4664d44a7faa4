#include "library/programs/isosurface/volume.hpp"

#include <fmt/core.h>
#define ZLIB_CONST
#include <zlib.h>

#include <algorithm>
#include <bit>
#include <filesystem>
#include <memory>

#include "library/programs/common/files.hpp"
#include "library/programs/common/text.hpp"
#include "platform/temporary_file.hpp"

namespace backstall::isosurface {
namespace {

using namespace programs;
using ByteSink = std::function<void(std::string_view)>;

constexpr std::size_t kUnpackChunkBytes = 1 << 20;

[[noreturn]] void fail_as_short(std::uint64_t found, std::uint64_t needed) {
  throw std::runtime_error(
      fmt::format("the data is cut short: it has {} bytes of samples, not {}", found, needed));
}

std::string_view after_skips(const VolumeHeader& header, std::string_view data, std::uint64_t bytes) {
  for (std::int64_t line = 0; line < header.skipped_lines && !data.empty(); ++line)
    data.remove_prefix(std::min(data.find('\n'), data.size() - 1) + 1);
  if (header.skipped_inflated_bytes < 0 || (header.skipped_bytes < 0 && header.encoding != Encoding::kRaw))
    throw std::runtime_error("only raw samples can be counted from the end of the file");
  const std::uint64_t skipped = header.skipped_bytes >= 0 ? static_cast<std::uint64_t>(header.skipped_bytes)
                                                          : data.size() - std::min(data.size(), bytes);
  return data.substr(std::min(skipped, data.size()));
}

std::string_view raw_samples(std::string_view data, std::uint64_t bytes) {
  if (data.size() < bytes) fail_as_short(data.size(), bytes);
  return data.substr(0, bytes);
}

void inflate_samples(std::string_view data, std::uint64_t skipped, std::uint64_t bytes,
                     const ByteSink& sink) {
  constexpr std::uint64_t kMaxDeflateRatio = 1032;
  constexpr int kZlibOrGzip = MAX_WBITS + 32;
  if (bytes / kMaxDeflateRatio > data.size())
    throw std::runtime_error(
        fmt::format("{} compressed bytes cannot hold {} bytes of samples", data.size(), bytes));
  z_stream stream{};
  if (inflateInit2(&stream, kZlibOrGzip) != Z_OK) throw std::bad_alloc();
  const std::unique_ptr<z_stream, decltype(&inflateEnd)> owner(&stream, inflateEnd);
  std::string chunk(kUnpackChunkBytes, '\0');
  // Inflate to the end of the stream even after the last sample, so that the checksum is verified.
  for (std::uint64_t done = 0;;) {
    stream.next_in = reinterpret_cast<const Bytef*>(data.data());
    stream.avail_in = static_cast<uInt>(std::min(data.size(), kUnpackChunkBytes));
    stream.next_out = reinterpret_cast<Bytef*>(chunk.data());
    stream.avail_out = kUnpackChunkBytes;
    const int status = inflate(&stream, Z_NO_FLUSH);
    if (status == Z_BUF_ERROR) throw std::runtime_error("the compressed data is cut short");
    if (status != Z_OK && status != Z_STREAM_END)
      throw std::runtime_error(fmt::format("the compressed data is damaged: {}",
                                           stream.msg != nullptr ? stream.msg : zError(status)));
    data.remove_prefix(static_cast<std::size_t>(reinterpret_cast<const char*>(stream.next_in) - data.data()));
    std::string_view inflated(chunk.data(), kUnpackChunkBytes - stream.avail_out);
    const std::uint64_t dropped = std::min<std::uint64_t>(skipped, inflated.size());
    skipped -= dropped;
    inflated.remove_prefix(dropped);
    done += inflated.size();
    if (done > bytes) throw std::runtime_error("the compressed data has more samples than the header says");
    sink(inflated);
    if (status != Z_STREAM_END) continue;
    if (done == bytes) return;
    if (data.empty()) fail_as_short(done, bytes);
    inflateReset(&stream);
  }
}

// Passes the samples to `sink` in little-endian order.
void read_text_samples(std::string_view data, SampleType type, std::uint64_t bytes, const ByteSink& sink) {
  constexpr std::string_view kSeparators = " \t\r\n,";
  constexpr double kMaxFloat = std::numeric_limits<float>::max();
  const std::int64_t values = std::int64_t{1} << 8 * type.bytes;
  const std::int64_t min = type.is_signed ? -values / 2 : 0;
  std::string chunk;
  for (std::uint64_t done = 0; done < bytes; done += type.bytes) {
    data.remove_prefix(std::min(data.find_first_not_of(kSeparators), data.size()));
    if (data.empty()) fail_as_short(done, bytes);
    const std::string_view word = data.substr(0, data.find_first_of(kSeparators));
    data.remove_prefix(word.size());
    const auto bits =
        type.bytes == sizeof(float)
            ? std::bit_cast<std::uint32_t>(static_cast<float>(parse_number(word, -kMaxFloat, kMaxFloat)))
            : static_cast<std::uint32_t>(parse_integer(word, min, min + values - 1));
    for (unsigned byte = 0; byte < type.bytes; ++byte) chunk += static_cast<char>(bits >> 8 * byte);
    if (chunk.size() >= kUnpackChunkBytes) sink(std::exchange(chunk, {}));
  }
  sink(chunk);
}

void unpack(const VolumeHeader& header, std::string_view data, std::uint64_t bytes, const ByteSink& sink) {
  data = after_skips(header, data, bytes);
  switch (header.encoding) {
    case Encoding::kRaw: return sink(raw_samples(data, bytes));
    case Encoding::kText: return read_text_samples(data, header.type, bytes, sink);
    case Encoding::kDeflated:
      return inflate_samples(data, static_cast<std::uint64_t>(header.skipped_inflated_bytes), bytes, sink);
  }
}

}  // namespace

Volume::Volume(VolumeHeader header, std::string_view file, const std::string& folder,
               const Progress& progress)
    : header_(std::move(header)) {
  const std::size_t parts = std::max<std::size_t>(header_.data_files.size(), 1);
  if (header_.size[1] * header_.size[2] % parts != 0)
    throw std::runtime_error(fmt::format("its {} data files cannot each have an equal part", parts));
  const auto open_part = [&](std::size_t part) {
    if (header_.data_files.empty()) return file.substr(header_.data_start);
    mapping_ = map_input(std::filesystem::path(folder) / header_.data_files[part]);
    return as_text(mapping_.bytes());
  };
  if (header_.encoding == Encoding::kRaw && parts == 1) {
    samples_ = raw_samples(after_skips(header_, open_part(0), header_.bytes()), header_.bytes());
    return;
  }
  platform::TemporaryFile spool;
  for (std::size_t part = 0; part < parts; ++part) {
    unpack(header_, open_part(part), header_.bytes() / parts, [&](std::string_view bytes) {
      spool.append(std::as_bytes(std::span(bytes)));
      progress(static_cast<double>(spool.size()) / static_cast<double>(header_.bytes()));
    });
  }
  if (header_.encoding == Encoding::kText) header_.big_endian = false;
  mapping_ = spool.map();
  samples_ = as_text(mapping_.bytes());
}

float Volume::sample(std::uint64_t index) const {
  const auto [bytes, is_signed] = header_.type;
  std::uint32_t bits = 0;
  for (unsigned byte = 0; byte < bytes; ++byte)
    bits = bits << 8 | static_cast<unsigned char>(
                           samples_[index * bytes + (header_.big_endian ? byte : bytes - 1 - byte)]);
  if (bytes == sizeof(float)) return std::bit_cast<float>(bits);
  const bool negative = is_signed && bits >> (8 * bytes - 1) != 0;
  return static_cast<float>(bits) - (negative ? static_cast<float>(1U << 8 * bytes) : 0);
}

bool Volume::corners_reach(float level) const {
  const auto [width, height, depth] = header_.size;
  for (const std::uint64_t z : {std::uint64_t{0}, depth - 1}) {
    for (const std::uint64_t y : {std::uint64_t{0}, height - 1}) {
      const std::uint64_t row = (z * height + y) * width;
      if (!(sample(row) >= level && sample(row + width - 1) >= level)) return false;
    }
  }
  return true;
}

}  // namespace backstall::isosurface
