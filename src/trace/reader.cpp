#include "trace/reader.hpp"

#include <fmt/core.h>

#include <filesystem>

#include "platform/file_system.hpp"
#include "trace/chunks.hpp"
#include "trace/format/spool.hpp"
#include "trace/function_table_json.hpp"
#include "trace/spool_reader.hpp"
#include "trace/upgrade.hpp"

namespace backstall::trace {
namespace {

namespace fs = std::filesystem;

double share(std::uintmax_t part, std::uintmax_t whole) {
  return static_cast<double>(part) / static_cast<double>(std::max<std::uintmax_t>(whole, 1));
}

std::string_view unpacked_text(ChunkReader& chunks) {
  const Bytes bytes = chunks.unpack().value_or(Bytes());
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

class PackedRecording final : public Recording {
 public:
  explicit PackedRecording(ByteSource source) : source_(std::move(source)) {
    const bool has_blocks = survey();
    ChunkReader chunks(source_);
    if (chunks.next() && chunks.header().type == ChunkHeader::kManifest)
      manifest_ = parse_manifest(unpacked_text(chunks));
    if (!manifest_ && !has_blocks) throw std::runtime_error("it is cut short or damaged at its start");
    find_functions();
    // The version has no checksum, and one wrong bit must not change the meaning of every record.
    is_format1_ = chunks.version() <= 1 && !functions_;
  }

  [[nodiscard]] bool is_format1() const { return is_format1_; }

  [[nodiscard]] const FunctionTable& functions() const override {
    static const FunctionTable kUnknown;
    return functions_ ? *functions_ : kUnknown;
  }

  [[nodiscard]] const Manifest& manifest() const override {
    static const Manifest kUnknown;
    return manifest_ ? *manifest_ : kUnknown;
  }

  [[nodiscard]] Losses for_each_block(const BlockVisitor& visit) const override {
    ChunkReader chunks(source_);
    bool malformed = false;
    for (bool is_first = true; chunks.next(); is_first = false) {
      if (chunks.header().type != ChunkHeader::kBlocks) {
        malformed = malformed || (!is_first && chunks.header().type != ChunkHeader::kFunctions);
        continue;
      }
      const double done = std::min(share(chunks.position(), source_.size()), 1.0);
      const Bytes rest = split_into_blocks(chunks.unpack().value_or(Bytes()), [&](const Block& block) {
        visit(chunks.header().process, block, done);
      });
      malformed = malformed || rest.size() >= sizeof(BlockHeader);
    }
    return {!manifest_, !functions_, malformed || chunks.met_damage(), !chunks.met_end()};
  }

 private:
  void find_functions() {
    for (ChunkReader chunks(source_); !functions_ && chunks.next();) {
      if (chunks.header().type == ChunkHeader::kFunctions)
        functions_ = parse_function_table(unpacked_text(chunks));
    }
  }

  // Refuses a file that is past the limits, before anything is unpacked. Returns whether it has any blocks.
  [[nodiscard]] bool survey() const {
    // One chunk may be cut short, or have a damaged size.
    const std::uint64_t max_packed = 2 * source_.size() + ChunkHeader::kMaxBytes;
    std::uint64_t packed = 0;
    std::uint64_t unpacked = 0;
    bool has_blocks = false;
    for (ChunkReader chunks(source_); chunks.next();) {
      has_blocks = has_blocks || chunks.header().type == ChunkHeader::kBlocks;
      packed += chunks.header().packed_size;
      unpacked += chunks.header().size;
      if (packed > max_packed) throw std::runtime_error("it is damaged throughout");
      if (unpacked > kMaxUnpackedBytes) throw std::runtime_error("it unpacks to more than 64 GiB");
      if (unpacked > kBytesAtAnyRatio + kMaxPackingRatio * source_.size())
        throw std::runtime_error("it unpacks to more than 100 times its size, which no recording does");
    }
    return has_blocks;
  }

  ByteSource source_;
  std::optional<Manifest> manifest_;
  std::optional<FunctionTable> functions_;
  bool is_format1_ = false;
};

std::unique_ptr<Recording> open_packed(ByteSource source) {
  auto recording = std::make_unique<PackedRecording>(std::move(source));
  if (recording->is_format1()) return upgrade_format1(std::move(recording));
  return recording;
}

// The newest of `path` and the folders that launchers made for it.
fs::path newest_form(const fs::path& path) {
  fs::path newest = path;
  std::optional<std::int64_t> newest_time = platform::modification_time(path);
  const std::string prefix = path.filename().string() + kSpoolInfix;
  const fs::path folder = platform::absolute_path(path).parent_path();
  for (const std::string& name : platform::names_in_folder(folder)) {
    if (!platform::file_name_starts_with(name, prefix)) continue;
    const std::optional<std::int64_t> time = platform::modification_time(folder / name);
    if (time <= newest_time) continue;
    newest = folder / name;
    newest_time = time;
  }
  return newest;
}

}  // namespace

std::unique_ptr<Recording> open_recording(const std::string& path) {
  try {
    const fs::path found = newest_form(path);
    if (platform::kind_of_file(found.string()) == platform::FileKind::kFolder)
      return open_spool_folder(found.string());
    return open_packed(ByteSource::of_file(found.string()));
  } catch (const fs::filesystem_error& error) {
    throw std::runtime_error(fmt::format("cannot read {}: {}", path, error.code().message()));
  } catch (const std::runtime_error& error) {
    throw std::runtime_error(fmt::format("cannot read {}: {}", path, error.what()));
  }
}

std::string find_recording(const std::string& path) { return newest_form(path).string(); }

std::unique_ptr<Recording> open_recording_in_memory(std::string_view bytes) {
  return open_packed(ByteSource::of_memory(bytes));
}

std::unique_ptr<Recording> open_packed_file(const std::string& path) {
  return open_packed(ByteSource::of_file(path));
}

}  // namespace backstall::trace
