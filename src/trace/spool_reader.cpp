#include "trace/spool_reader.hpp"

#include <filesystem>

#include "trace/format/container.hpp"
#include "trace/format/spool.hpp"
#include "trace/source.hpp"

namespace backstall::trace {
namespace {

// Where some blocks of one process lie.
struct Stretch {
  std::uint32_t process;
  std::uint32_t size;
  std::uint64_t offset;
};

// Calls `visit` with the offset and the header of each stretch. A thread may have died between reserving one
// and starting it.
template <class StretchHeader, class Visitor>
void for_each_stretch(const Source& file, std::uint64_t offset, Visitor&& visit) {
  for (std::string storage; offset < file.size();) {
    const auto header = read_as<StretchHeader>(file.read(offset, sizeof(StretchHeader), storage));
    const bool started = header.magic == StretchHeader::kMagic && header.size >= kExtentUnit &&
                         header.size <= ChunkHeader::kMaxBytes;
    if (started) visit(offset, header);
    offset += started ? header.size : kExtentUnit;
  }
}

class SpoolRecording final : public Recording {
 public:
  using Read = std::function<Bytes(const Stretch& stretch, std::string& storage)>;

  // The stretches are fixed here, as a process that still runs must not keep us reading.
  SpoolRecording(Manifest manifest, Bytes tally, std::vector<Stretch> stretches, Read read)
      : manifest_(std::move(manifest)), stretches_(std::move(stretches)), read_(std::move(read)) {
    manifest_.missing_processes = read_as<Tally>(tally).missing_processes;
    manifest_.missing_cause = read_as<Tally>(tally).missing_cause;
    std::ranges::stable_sort(stretches_, {}, &Stretch::process);
  }

  [[nodiscard]] const Manifest& manifest() const override { return manifest_; }

  [[nodiscard]] Losses for_each_block(const BlockVisitor& visit) const override {
    std::string storage;
    for (std::size_t i = 0; i < stretches_.size(); ++i) {
      const double done = static_cast<double>(i) / static_cast<double>(stretches_.size());
      split_into_blocks(read_(stretches_[i], storage),
                        [&](const Block& block) { visit(stretches_[i].process, block, done); });
    }
    return {};
  }

 private:
  Manifest manifest_;
  std::vector<Stretch> stretches_;
  Read read_;
};

// The older layout has the tally in a file of its own, and a file of bare blocks for each process.
std::unique_ptr<Recording> open_file_per_process(const std::filesystem::path& folder, Manifest manifest) {
  std::vector<std::string> paths;
  for (const std::filesystem::directory_entry& entry : std::filesystem::directory_iterator(folder)) {
    if (entry.path().filename().string().starts_with("process-")) paths.push_back(entry.path());
  }
  std::ranges::sort(paths);
  std::vector<Stretch> stretches;
  for (std::uint32_t process = 0; process < paths.size(); ++process) {
    for_each_stretch<BlockHeader>(Source::of_file(paths[process]), 0,
                                  [&](std::uint64_t offset, const BlockHeader& header) {
                                    stretches.push_back({process, header.size, offset});
                                  });
  }
  const std::string tally = platform::read_small_file(folder / "tally").value_or("");
  return std::make_unique<SpoolRecording>(
      std::move(manifest), std::as_bytes(std::span(tally)), std::move(stretches),
      [paths](const Stretch& stretch, std::string& storage) {
        return Source::of_file(paths[stretch.process]).read(stretch.offset, stretch.size, storage);
      });
}

}  // namespace

std::unique_ptr<Recording> open_spool_file(const std::string& path, Manifest manifest) {
  const auto file = std::make_shared<Source>(Source::of_file(path));
  std::vector<Stretch> stretches;
  for_each_stretch<ExtentHeader>(*file, kExtentUnit, [&](std::uint64_t offset, const ExtentHeader& header) {
    stretches.push_back({header.process, header.size - std::uint32_t{sizeof header}, offset + sizeof header});
  });
  std::string tally;
  return std::make_unique<SpoolRecording>(std::move(manifest), file->read(0, sizeof(Tally), tally),
                                          std::move(stretches),
                                          [file](const Stretch& stretch, std::string& storage) {
                                            return file->read(stretch.offset, stretch.size, storage);
                                          });
}

std::unique_ptr<Recording> open_spool_folder(const std::string& folder) {
  const std::optional<std::string> text = platform::read_small_file(folder + "/" + kManifestFile);
  if (!text) throw std::runtime_error("it is a folder that holds no recording");
  Manifest manifest = parse_manifest(*text).value_or(Manifest());
  const std::string shared_file = folder + "/" + kBlocksFile;
  if (std::filesystem::exists(shared_file)) return open_spool_file(shared_file, std::move(manifest));
  return open_file_per_process(folder, std::move(manifest));
}

}  // namespace backstall::trace
