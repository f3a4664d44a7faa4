#include "trace/spool_reader.hpp"

#include <filesystem>

#include "platform/clock.hpp"
#include "platform/file_system.hpp"
#include "platform/process.hpp"
#include "trace/format/container.hpp"
#include "trace/format1/records.hpp"
#include "trace/function_table_json.hpp"
#include "trace/spool_notes.hpp"
#include "trace/upgrade.hpp"

namespace backstall::trace {
namespace {

// Some blocks of one process.
struct BlockRange {
  std::uint32_t process;
  std::uint64_t sequence;  // 0 for the history.
  std::function<Bytes(std::string& storage)> read;
};

// A spool's blocks. The ranges are fixed when it is opened, as a process that still runs must not keep the
// reader reading.
struct SpooledBlocks {
  SpoolHeader header;
  std::vector<BlockRange> ranges;

  void add_copy(std::uint32_t process, std::uint64_t sequence, std::string bytes) {
    ranges.push_back({process, sequence,
                      [copy = std::move(bytes)](std::string&) { return std::as_bytes(std::span(copy)); }});
  }

  void add_copies(const ByteSource& file, std::span<const SpooledExtent> extents) {
    for (const SpooledExtent& extent : extents) {
      std::string copy;
      if (!extent.read_blocks(file, copy).empty())
        add_copy(extent.header.process, extent.header.sequence, std::move(copy));
    }
  }

  // The history takes the place of the extents that it has absorbed.
  void add_history(SavedHistory history, Manifest& manifest) {
    std::erase_if(ranges, [&](const BlockRange& range) { return history.absorbed.contains(range.sequence); });
    for (auto& [process, bytes] : history.blocks) add_copy(process, 0, std::move(bytes));
    manifest.kept_from = std::max(manifest.kept_from, history.until);
  }
};

SpooledBlocks blocks_in_shared_file(ByteSource source, bool is_live) {
  const auto file = std::make_shared<ByteSource>(std::move(source));
  SpooledBlocks blocks{read_spool_header(*file)};
  ExtentIndex index;
  const auto all = [](std::uint64_t /*sequence*/) { return true; };
  index.refresh(*file, all);
  // The launcher may recycle an extent at any moment, but saves the history first. So a history that is read
  // after these copies were made has all that they lack.
  if (is_live && blocks.header.recycles != 0) {
    blocks.add_copies(*file, index.oldest_first(all));
    return blocks;
  }
  for (const SpooledExtent& extent : index.extents()) {
    blocks.ranges.push_back(
        {extent.header.process, extent.header.sequence,
         [file, extent](std::string& storage) { return extent.read_blocks(*file, storage); }});
  }
  return blocks;
}

// A spool of format 1 may have its header in a file of its own, and a file of bare blocks for each process.
SpooledBlocks blocks_in_process_files(const std::filesystem::path& folder) {
  std::vector<std::string> paths;
  for (const std::string& name : platform::names_in_folder(folder)) {
    if (name.starts_with("process-")) paths.push_back((folder / name).string());
  }
  std::ranges::sort(paths);
  const std::string tally = platform::read_small_file(folder / "tally").value_or("");
  SpooledBlocks blocks{read_as<SpoolHeader>(std::as_bytes(std::span(tally)))};
  for (std::uint32_t process = 0; process < paths.size(); ++process) {
    const ByteSource file = ByteSource::of_file(paths[process]);
    std::string storage;
    for (std::uint64_t offset = 0; offset < file.size();) {
      const auto header = read_as<BlockHeader>(file.read(offset, sizeof(BlockHeader), storage));
      const bool started = header.magic == BlockHeader::kMagic && header.size >= kExtentUnit &&
                           header.size <= ChunkHeader::kMaxBytes;
      if (started) {
        blocks.ranges.push_back(
            {process, offset + 1, [path = paths[process], offset, header](std::string& into) {
               return ByteSource::of_file(path).read(offset, header.size, into);
             }});
      }
      offset += started ? header.size : kExtentUnit;
    }
  }
  return blocks;
}

class SpoolRecording final : public Recording {
 public:
  SpoolRecording(Manifest manifest, std::optional<FunctionTable> functions, SpooledBlocks blocks)
      : manifest_(std::move(manifest)),
        lacks_functions_(!functions),
        functions_(std::move(functions).value_or(FunctionTable())),
        ranges_(std::move(blocks.ranges)) {
    manifest_.missing_processes = blocks.header.missing_processes;
    manifest_.missing_cause = blocks.header.missing_cause;
    std::ranges::stable_sort(
        ranges_, {}, [](const BlockRange& range) { return std::pair(range.process, range.sequence); });
  }

  [[nodiscard]] const Manifest& manifest() const override { return manifest_; }
  [[nodiscard]] const FunctionTable& functions() const override { return functions_; }

  [[nodiscard]] Losses for_each_block(const BlockVisitor& visit) const override {
    std::string storage;
    for (std::size_t i = 0; i < ranges_.size(); ++i) {
      const double done = static_cast<double>(i) / static_cast<double>(ranges_.size());
      split_into_blocks(ranges_[i].read(storage),
                        [&](const Block& block) { visit(ranges_[i].process, block, done); });
    }
    return {.functions = lacks_functions_};
  }

 private:
  Manifest manifest_;
  bool lacks_functions_;
  FunctionTable functions_;
  std::vector<BlockRange> ranges_;
};

}  // namespace

bool is_still_recording(const platform::File& blocks) {
  return blocks && blocks.is_byte_locked(kLaunchersByte) == true;
}

std::optional<Nanos> present_time(const Manifest& manifest, const SpoolHeader& header) {
  if (manifest.host != platform::host_name()) return std::nullopt;
  if (header.clock_origin == 0) return 0;
  return platform::RunClock{header.clock_origin, header.clock_rate}.now();
}

std::unique_ptr<Recording> open_spool_file(const platform::File& file, Manifest manifest,
                                           FunctionTable functions, SavedHistory history) {
  SpooledBlocks blocks = blocks_in_shared_file(ByteSource::of_file(file), false);
  blocks.add_history(std::move(history), manifest);
  return std::make_unique<SpoolRecording>(std::move(manifest), std::move(functions), std::move(blocks));
}

std::unique_ptr<Recording> copy_extents(const ByteSource& file, std::span<const SpooledExtent> extents,
                                        Manifest manifest, FunctionTable functions, SavedHistory history) {
  SpooledBlocks blocks{read_spool_header(file)};
  blocks.add_copies(file, extents);
  blocks.add_history(std::move(history), manifest);
  return std::make_unique<SpoolRecording>(std::move(manifest), std::move(functions), std::move(blocks));
}

std::unique_ptr<Recording> open_spool_folder(const std::string& folder) {
  const std::optional<std::string> text = platform::read_small_file(folder + "/" + kManifestFile);
  if (!text) throw std::runtime_error("it is a folder that holds no recording");
  Manifest manifest = parse_manifest(*text).value_or(Manifest());
  add_spooled_notes(folder, manifest);
  const std::optional<std::string> functions = platform::read_small_file(folder + "/" + kFunctionsFile);
  const std::string shared_file = folder + "/" + kBlocksFile;
  std::error_code ignored;
  manifest.is_live = is_still_recording(platform::File::open_to_read(shared_file, ignored));
  // The time comes first, as extents that are started after the listing hold only later calls.
  if (manifest.is_live)
    manifest.wall = present_time(manifest, read_spool_header(ByteSource::of_file(shared_file)));
  SpooledBlocks blocks = platform::kind_of_file(shared_file) != platform::FileKind::kMissing
                             ? blocks_in_shared_file(ByteSource::of_file(shared_file), manifest.is_live)
                             : blocks_in_process_files(folder);

  if (functions || blocks.header.version > 1) {
    blocks.add_history(SavedHistory::in_folder(folder), manifest);
    return std::make_unique<SpoolRecording>(std::move(manifest), parse_function_table(functions.value_or("")),
                                            std::move(blocks));
  }
  blocks.header.missing_cause =
      format1::stop_cause_of(static_cast<std::uint32_t>(blocks.header.missing_cause));
  return upgrade_format1(
      std::make_unique<SpoolRecording>(std::move(manifest), std::nullopt, std::move(blocks)));
}

}  // namespace backstall::trace
