#include "trace/spool_follower.hpp"

#include <stdexcept>
#include <utility>

#include "platform/clock.hpp"
#include "trace/function_table_json.hpp"
#include "trace/spool_reader.hpp"

namespace backstall::trace {

SpoolFollower::SpoolFollower(std::string folder) : folder_(std::move(folder)) {
  const auto text_of = [this](const char* name) {
    return platform::read_small_file(folder_ + "/" + name).value_or("");
  };
  std::error_code error;
  file_ = platform::File::open_to_read(folder_ + "/" + kBlocksFile, error);
  manifest_ = parse_manifest(text_of(kManifestFile)).value_or(Manifest());
  functions_ = parse_function_table(text_of(kFunctionsFile)).value_or(FunctionTable());
  manifest_.is_live = true;
}

bool SpoolFollower::is_live() const { return is_still_recording(file_); }

auto SpoolFollower::latest(const Limits& limits) -> Latest {
  const Nanos deadline = platform::thread_cpu_time() + limits.cpu;
  Manifest manifest = manifest_;
  manifest.wall = present_time(manifest, read_spool_header(ByteSource::of_file(file_)));
  if (!manifest.wall)
    throw std::runtime_error("it is being recorded on " + manifest.host + "; watch it there");
  const Nanos oldest_wanted = *manifest.wall - limits.age;

  const ByteSource source = ByteSource::of_file(file_);
  const SavedHistory launchers = SavedHistory::in_folder(folder_);
  if (!history_.absorbed().includes(launchers.absorbed)) history_ = SpoolHistory(launchers);
  index_.refresh(source, [&](std::uint64_t sequence) { return launchers.absorbed.contains(sequence); });
  // Nothing tells when a process ended that was gone at the first look, so it counts as old.
  index_.seal_ended_processes(file_, std::exchange(is_first_, false) ? 0 : *manifest.wall);
  const std::vector<SpooledExtent> extents =
      index_.oldest_first([this](std::uint64_t sequence) { return !history_.absorbed().contains(sequence); });

  std::size_t first_wanted = extents.size();
  for (std::uint64_t bytes = 0; first_wanted > 0; --first_wanted) {
    const ExtentHeader& header = extents[first_wanted - 1].header;
    if (header.sealed_at == 0) continue;
    if (header.sealed_at <= oldest_wanted || bytes >= limits.bytes) break;
    bytes += header.size;
  }
  const std::span older = std::span(extents).first(first_wanted);
  Latest latest;
  for (const SpooledExtent& extent : older) {
    const bool is_out_of_time =
        extent.header.has_lasting_records != 0 && platform::thread_cpu_time() > deadline;
    latest.knows_all_objects = !is_out_of_time && history_.absorb(source, extent);
    if (!latest.knows_all_objects) break;
  }
  history_.forget_ended_processes(index_);
  manifest.kept_from =
      std::max({manifest.kept_from, oldest_wanted, older.empty() ? 0 : older.back().header.sealed_at});
  latest.recording = copy_extents(source, std::span(extents).subspan(first_wanted), std::move(manifest),
                                  functions_, history_.saved());
  return latest;
}

}  // namespace backstall::trace
