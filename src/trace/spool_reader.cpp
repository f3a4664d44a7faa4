#include "trace/spool_reader.hpp"

#include <filesystem>

#include "trace/byte_source.hpp"
#include "trace/format/container.hpp"
#include "trace/format/spool.hpp"
#include "trace/format1/records.hpp"
#include "trace/function_table_json.hpp"
#include "trace/upgrade.hpp"

namespace backstall::trace {
namespace {

// Where some blocks of one process lie in a file.
struct BlockRange {
  std::uint32_t process;
  std::uint32_t size;
  std::uint64_t offset;
};

// A spool's blocks. The ranges are fixed when it is opened, as a process that still runs must not keep the
// reader reading.
struct SpooledBlocks {
  SpoolHeader header;
  std::vector<BlockRange> ranges;
  std::function<Bytes(const BlockRange& range, std::string& storage)> read;
};

// Calls `visit` with the offset and the header of each extent. It skips those whose thread died between
// reserving the space and writing the header.
template <class RangeHeader, class Visitor>
void for_each_extent(const ByteSource& file, std::uint64_t offset, Visitor&& visit) {
  for (std::string storage; offset < file.size();) {
    const auto header = read_as<RangeHeader>(file.read(offset, sizeof(RangeHeader), storage));
    const bool started = header.magic == RangeHeader::kMagic && header.size >= kExtentUnit &&
                         header.size <= ChunkHeader::kMaxBytes;
    if (started) visit(offset, header);
    offset += started ? header.size : kExtentUnit;
  }
}

SpooledBlocks blocks_in_shared_file(const std::string& path) {
  const auto file = std::make_shared<ByteSource>(ByteSource::of_file(path));
  SpooledBlocks blocks;
  for_each_extent<ExtentHeader>(*file, kExtentUnit, [&](std::uint64_t offset, const ExtentHeader& header) {
    blocks.ranges.push_back(
        {header.process, header.size - std::uint32_t{sizeof header}, offset + sizeof header});
  });
  std::string header;
  blocks.header = read_as<SpoolHeader>(file->read(0, sizeof(SpoolHeader), header));
  blocks.read = [file](const BlockRange& range, std::string& storage) {
    return file->read(range.offset, range.size, storage);
  };
  return blocks;
}

// A spool of format 1 may have its header in a file of its own, and a file of bare blocks for each process.
SpooledBlocks blocks_in_process_files(const std::filesystem::path& folder) {
  std::vector<std::string> paths;
  for (const std::filesystem::directory_entry& entry : std::filesystem::directory_iterator(folder)) {
    if (entry.path().filename().string().starts_with("process-")) paths.push_back(entry.path().string());
  }
  std::ranges::sort(paths);
  SpooledBlocks blocks;
  for (std::uint32_t process = 0; process < paths.size(); ++process) {
    for_each_extent<BlockHeader>(ByteSource::of_file(paths[process]), 0,
                                 [&](std::uint64_t offset, const BlockHeader& header) {
                                   blocks.ranges.push_back({process, header.size, offset});
                                 });
  }
  const std::string header = platform::read_small_file(folder / "tally").value_or("");
  blocks.header = read_as<SpoolHeader>(std::as_bytes(std::span(header)));
  blocks.read = [paths](const BlockRange& range, std::string& storage) {
    return ByteSource::of_file(paths[range.process]).read(range.offset, range.size, storage);
  };
  return blocks;
}

class SpoolRecording final : public Recording {
 public:
  SpoolRecording(Manifest manifest, std::optional<FunctionTable> functions, SpooledBlocks blocks)
      : manifest_(std::move(manifest)),
        lacks_functions_(!functions),
        functions_(std::move(functions).value_or(FunctionTable())),
        blocks_(std::move(blocks)) {
    manifest_.missing_processes = blocks_.header.missing_processes;
    manifest_.missing_cause = blocks_.header.missing_cause;
    std::ranges::stable_sort(blocks_.ranges, {}, &BlockRange::process);
  }

  [[nodiscard]] const Manifest& manifest() const override { return manifest_; }
  [[nodiscard]] const FunctionTable& functions() const override { return functions_; }

  [[nodiscard]] Losses for_each_block(const BlockVisitor& visit) const override {
    const std::vector<BlockRange>& ranges = blocks_.ranges;
    std::string storage;
    for (std::size_t i = 0; i < ranges.size(); ++i) {
      const double done = static_cast<double>(i) / static_cast<double>(ranges.size());
      split_into_blocks(blocks_.read(ranges[i], storage),
                        [&](const Block& block) { visit(ranges[i].process, block, done); });
    }
    return {.functions = lacks_functions_};
  }

 private:
  Manifest manifest_;
  bool lacks_functions_;
  FunctionTable functions_;
  SpooledBlocks blocks_;
};

}  // namespace

std::unique_ptr<Recording> open_spool_file(const std::string& path, Manifest manifest,
                                           FunctionTable functions) {
  return std::make_unique<SpoolRecording>(std::move(manifest), std::move(functions),
                                          blocks_in_shared_file(path));
}

std::unique_ptr<Recording> open_spool_folder(const std::string& folder) {
  const std::optional<std::string> text = platform::read_small_file(folder + "/" + kManifestFile);
  if (!text) throw std::runtime_error("it is a folder that holds no recording");
  Manifest manifest = parse_manifest(*text).value_or(Manifest());
  const std::string shared_file = folder + "/" + kBlocksFile;
  SpooledBlocks blocks = std::filesystem::exists(shared_file) ? blocks_in_shared_file(shared_file)
                                                              : blocks_in_process_files(folder);

  const std::optional<std::string> functions = platform::read_small_file(folder + "/" + kFunctionsFile);
  if (functions || blocks.header.version > 1) {
    return std::make_unique<SpoolRecording>(std::move(manifest), parse_function_table(functions.value_or("")),
                                            std::move(blocks));
  }
  blocks.header.missing_cause =
      format1::stop_cause_of(static_cast<std::uint32_t>(blocks.header.missing_cause));
  return upgrade_format1(
      std::make_unique<SpoolRecording>(std::move(manifest), std::nullopt, std::move(blocks)));
}

}  // namespace backstall::trace
