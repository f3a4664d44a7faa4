#include "trace/pack.hpp"

#include <zstd.h>

#include "trace/chunks.hpp"
#include "trace/format/container.hpp"
#include "trace/function_table_json.hpp"

namespace backstall::trace {
namespace {

// Damage to a file costs a whole chunk, so chunks are small.
constexpr std::size_t kChunkBytes = std::size_t{2} << 20;

template <class T>
std::string_view bytes_of(const T& value) {
  return {reinterpret_cast<const char*>(&value), sizeof value};
}

class ChunkOutput {
 public:
  explicit ChunkOutput(platform::OutputFile& output)
      : output_(output), context_(ZSTD_createCCtx(), ZSTD_freeCCtx) {
    if (!context_) throw std::bad_alloc();
    ZSTD_CCtx_setParameter(context_.get(), ZSTD_c_compressionLevel, 1);
    ZSTD_CCtx_setParameter(context_.get(), ZSTD_c_checksumFlag, 1);
    output_.write(bytes_of(FileHeader{FileHeader::kMagic, kFormatVersion, 0}));
  }

  void write(ChunkHeader::Type type, std::uint32_t process, std::string_view content) {
    compress(content);
    // Readers refuse a file that unpacks to far more than its size, so a chunk that packs too well is padded.
    // They ignore what follows a frame.
    packed_.resize(std::max<std::size_t>(packed_.size(), content.size() / kMaxPackingRatio + 1));
    output_.write(bytes_of(ChunkHeader{type, process, static_cast<std::uint32_t>(packed_.size()),
                                       static_cast<std::uint32_t>(content.size())}));
    output_.write(packed_);
  }

 private:
  // The frame is flushed in pieces, so that a file which is cut short can be read up to its last whole piece.
  void compress(std::string_view content) {
    constexpr std::size_t kPieces = 16;
    constexpr std::size_t kSmallestPiece = 4096;
    const std::size_t piece = std::max(content.size() / kPieces, kSmallestPiece);
    packed_.resize((kPieces + 1) * ZSTD_compressBound(piece));
    ZSTD_CCtx_setPledgedSrcSize(context_.get(), content.size());
    ZSTD_outBuffer output{packed_.data(), packed_.size(), 0};
    for (bool is_last = false; !is_last;) {
      const std::string_view part = content.substr(0, piece);
      ZSTD_inBuffer input{part.data(), part.size(), 0};
      content.remove_prefix(input.size);
      is_last = content.empty();
      const std::size_t left =
          ZSTD_compressStream2(context_.get(), &output, &input, is_last ? ZSTD_e_end : ZSTD_e_flush);
      if (left != 0) throw std::runtime_error(std::string("cannot pack: ") + ZSTD_getErrorName(left));
    }
    packed_.resize(output.pos);
  }

  platform::OutputFile& output_;
  std::unique_ptr<ZSTD_CCtx, decltype(&ZSTD_freeCCtx)> context_;
  std::string packed_;
};

void copy_from(const ByteSource& source, std::uint64_t offset, platform::OutputFile& output) {
  for (std::string piece; offset < source.size(); offset += piece.size()) {
    if (source.read(offset, kChunkBytes, piece).empty())
      throw std::runtime_error("cannot read the recording back");
    output.write(piece);
  }
}

}  // namespace

void repack(const std::string& path, const Manifest& manifest, platform::OutputFile& output) {
  const ByteSource source = ByteSource::of_file(path);
  ChunkReader old_manifest(source);
  old_manifest.next();
  ChunkOutput(output).write(ChunkHeader::kManifest, 0, serialise(manifest));
  copy_from(source, old_manifest.position(), output);
}

void copy_packed(const std::string& path, platform::OutputFile& output) {
  copy_from(ByteSource::of_file(path), 0, output);
}

void pack(const Recording& source, const Manifest& manifest, platform::OutputFile& output) {
  ChunkOutput chunks(output);
  chunks.write(ChunkHeader::kManifest, 0, serialise(manifest));
  // Without this table no call has a meaning, so the file holds it twice, in case one copy is damaged.
  const std::string functions = serialise(source.functions());
  chunks.write(ChunkHeader::kFunctions, 0, functions);
  std::string pending;
  std::uint32_t pending_process = 0;
  const auto flush = [&] {
    if (!pending.empty()) chunks.write(ChunkHeader::kBlocks, pending_process, pending);
    pending.clear();
  };
  std::ignore = source.for_each_block([&](std::uint32_t process, const Block& block, double /*done*/) {
    if (process != pending_process || pending.size() >= kChunkBytes) flush();
    pending_process = process;
    const std::size_t used = block.for_each_record([](const RecordView&) {});
    BlockHeader header = block.header;
    header.size = static_cast<std::uint32_t>(sizeof header + used);
    pending += bytes_of(header);
    pending.append(reinterpret_cast<const char*>(block.records.data()), used);
  });
  flush();
  chunks.write(ChunkHeader::kFunctions, 0, functions);
  chunks.write(ChunkHeader::kEnd, 0, {});
}

}  // namespace backstall::trace
