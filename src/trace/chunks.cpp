#include "trace/chunks.hpp"

#include <zstd.h>

#include <memory>
#include <stdexcept>

#include "trace/manifest.hpp"

namespace backstall::trace {
namespace {

constexpr std::string_view kFrameMagic = "\x28\xb5\x2f\xfd";

}  // namespace

ChunkReader::ChunkReader(const ByteSource& source) : source_(source) {
  if (source.size() == 0) throw std::runtime_error("it is empty; make the recording or the log again");
  const auto header = read_as<FileHeader>(source.read(0, sizeof(FileHeader), packed_));
  if (header.magic != FileHeader::kMagic) throw std::runtime_error("it is not a Backstall recording");
  require_known_version(header.version);
  version_ = header.version;
}

bool ChunkReader::read_header_at(std::uint64_t offset) {
  constexpr std::size_t kLongestFrameHeader = 18;
  std::string storage;
  const Bytes bytes = source_.read(offset, sizeof header_ + kLongestFrameHeader, storage);
  if (bytes.size() < sizeof header_) return false;
  header_ = read_as<ChunkHeader>(bytes);
  const Bytes frame = bytes.subspan(sizeof header_);
  const bool known = header_.type == ChunkHeader::kManifest || header_.type == ChunkHeader::kBlocks ||
                     header_.type == ChunkHeader::kFunctions ||
                     (header_.type == ChunkHeader::kEnd && header_.size == 0);
  if (!known || ZSTD_getFrameContentSize(frame.data(), frame.size()) != header_.size ||
      std::max(header_.size, header_.packed_size) > ChunkHeader::kMaxBytes) {
    return false;
  }
  frame_start_ = offset + sizeof header_;
  position_ = frame_start_ + header_.packed_size;
  return true;
}

// Looks for a chunk whose frame starts at `offset` or later.
bool ChunkReader::search_from(std::uint64_t offset) {
  constexpr std::size_t kWindow = 4096;
  std::string window;
  for (; offset < source_.size(); offset += kWindow) {
    source_.read(offset, kWindow + kFrameMagic.size() - 1, window);
    for (std::size_t place = window.find(kFrameMagic); place != std::string::npos;
         place = window.find(kFrameMagic, place + 1)) {
      if (read_header_at(offset + place - sizeof header_)) return true;
    }
  }
  return false;
}

bool ChunkReader::next() {
  if (met_end_) return false;
  if (!read_header_at(position_)) {
    // The size of the last chunk may be what is wrong, so the search starts inside that.
    if (!search_from(frame_start_ != 0 ? frame_start_ + 1 : position_ + sizeof header_)) return false;
    met_damage_ = true;
  }
  met_end_ = header_.type == ChunkHeader::kEnd;
  return !met_end_;
}

std::optional<Bytes> ChunkReader::unpack() {
  const Bytes packed = source_.read(frame_start_, header_.packed_size, packed_);
  const std::unique_ptr<ZSTD_DCtx, decltype(&ZSTD_freeDCtx)> context(ZSTD_createDCtx(), ZSTD_freeDCtx);
  if (!context) throw std::bad_alloc();
  content_.resize(header_.size);
  ZSTD_inBuffer input{packed.data(), packed.size(), 0};
  ZSTD_outBuffer output{content_.data(), content_.size(), 0};
  const std::size_t awaited = ZSTD_decompressStream(context.get(), &output, &input);
  const bool is_cut = packed.size() < header_.packed_size && ZSTD_isError(awaited) == 0;
  if (awaited == 0 || is_cut) return Bytes(content_).first(output.pos);
  met_damage_ = true;
  return std::nullopt;
}

}  // namespace backstall::trace
