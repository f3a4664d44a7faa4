#include "import/gzip.hpp"

#include <fmt/core.h>

#define ZLIB_CONST
#include <zlib.h>

#include <algorithm>
#include <memory>
#include <stdexcept>
#include <vector>

#include "text/units.hpp"

namespace backstall::imports {

platform::TemporaryFile gunzip(std::string_view bytes) {
  constexpr int kGzipOnly = MAX_WBITS + 16;
  constexpr std::size_t kChunkBytes = 256 << 10;
  // A small file must not fill the disk. Only a recording or an .aocx may be larger than 512 MiB, and those
  // shrink little.
  const std::uint64_t max_bytes = std::max<std::uint64_t>(512 << 20, bytes.size() * 16);
  z_stream stream{};
  if (inflateInit2(&stream, kGzipOnly) != Z_OK) throw std::bad_alloc();
  const std::unique_ptr<z_stream, decltype(&inflateEnd)> owner(&stream, inflateEnd);
  platform::TemporaryFile unpacked;
  std::vector<Bytef> chunk(kChunkBytes);
  while (true) {
    const std::size_t offered = std::min(bytes.size(), kChunkBytes);
    stream.next_in = reinterpret_cast<const Bytef*>(bytes.data());
    stream.avail_in = static_cast<uInt>(offered);
    stream.next_out = chunk.data();
    stream.avail_out = kChunkBytes;
    const int status = inflate(&stream, Z_NO_FLUSH);
    if (status == Z_MEM_ERROR) throw std::bad_alloc();
    if (status == Z_BUF_ERROR)
      throw std::runtime_error(
          "it is a gzip file that is cut short; copy it again, or save what is left with zcat");
    if (status != Z_OK && status != Z_STREAM_END) {
      throw std::runtime_error(fmt::format("it is a gzip file that is damaged ({}); copy it again",
                                           stream.msg != nullptr ? stream.msg : zError(status)));
    }
    bytes.remove_prefix(offered - stream.avail_in);
    unpacked.append(std::as_bytes(std::span(chunk).first(kChunkBytes - stream.avail_out)));
    if (unpacked.size() > max_bytes) {
      throw std::runtime_error(fmt::format(
          "it unpacks to more than {}; unpack it with gunzip, and if it is a log, give a part of it",
          bytes_text(max_bytes)));
    }
    if (status != Z_STREAM_END) continue;
    // Files that were joined with cat follow each other. Like gzip, this ignores any other trailing bytes.
    if (!is_gzip(bytes)) return unpacked;
    inflateReset(&stream);
  }
}

}  // namespace backstall::imports
