#include "cli/launch/destination.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <atomic>

#include "backends/registry/functions.hpp"
#include "base/file_name.hpp"
#include "cli/launch/rank.hpp"
#include "platform/file_system.hpp"
#include "platform/output_file.hpp"
#include "platform/process.hpp"
#include "trace/function_table_json.hpp"
#include "trace/pack.hpp"
#include "trace/reader.hpp"
#include "trace/spool_reader.hpp"

namespace backstall::cli {
namespace {

// The host and the process keep apart the runs that share a folder.
std::string default_file_name(const std::string& program) {
  std::string name = program_name_of(program).substr(0, 40);
  std::ranges::replace_if(
      name, [](unsigned char letter) { return std::isalnum(letter) == 0 && letter != '-'; }, '_');
  return fmt::format("backstall-{}-{}-{}.bst", name,
                     platform::host_name().substr(0, platform::host_name().find('.')),
                     platform::current_process());
}

void write_whole(const std::filesystem::path& path, std::string_view content) {
  platform::OutputFile file(path, platform::OutputFile::Readers::kOwner);
  file.write(content);
  file.commit();
}

}  // namespace

Destination::Destination(const std::string& output, const trace::Manifest& manifest, std::uint64_t max_bytes)
    : output_(
          with_rank(output.empty() ? default_file_name(manifest.command.front()) : output, manifest.rank)),
      absolute_output_(platform::absolute_path(output_)),
      is_named_(!output.empty()),
      is_stream_(platform::is_device_or_pipe(output_)) {
  if (!is_stream_) {
    try {
      const platform::OutputFile trial(output_);
      start_spool(absolute_output_.string() + trace::kSpoolInfix, manifest, max_bytes);
      return;
    } catch (const std::system_error& error) {
      if (!platform::is_out_of_space(error.code())) throw;
    }
  }
  try {
    start_spool(platform::TemporaryFolder::temporary_prefix(), manifest, max_bytes);
  } catch (const std::system_error& error) {
    spool_.reset();
    problem_ = "there is no room for a recording: " + error.code().message();
  }
}

void Destination::start_spool(const std::string& prefix, const trace::Manifest& manifest,
                              std::uint64_t max_bytes) {
  spool_.emplace(prefix, output_);
  write_whole(spool_->path() / trace::kManifestFile, serialise(manifest));
  write_whole(spool_->path() / trace::kFunctionsFile, serialise(backends::function_table()));
  const trace::SpoolHeader header{.max_bytes = max_bytes, .version = trace::kFormatVersion};
  const std::filesystem::path blocks = spool_->path() / trace::kBlocksFile;
  write_whole(blocks, {reinterpret_cast<const char*>(&header), sizeof header});
  std::error_code error;
  blocks_ = platform::File::open_to_update(blocks, error);
  if (blocks_) header_ = platform::Mapping::share_file(blocks_, sizeof header, error);
  if (error) throw std::system_error(error, "cannot write " + output_);
  blocks_.lock_byte(trace::kLaunchersByte);
}

trace::SpoolHeader& Destination::header() const {
  return *reinterpret_cast<trace::SpoolHeader*>(header_.bytes().data());
}

void Destination::start(const platform::RunClock& clock, const trace::Retention& retention) {
  header().clock_rate = clock.nanos_per_tick;
  header().clock_origin = clock.origin;
  if (retention.drops_calls()) recycler_.emplace(spool_->path().string(), blocks_, header(), retention);
}

bool Destination::is_empty() const { return std::atomic_ref(header().processes) == 0; }

trace::SpoolAddress Destination::spool() const {
  if (!spool_) return {};
  return {spool_->path().string(), blocks_.shared_path()};
}

bool Destination::try_to_pack(const trace::Recording& recording, const std::filesystem::path& path,
                              bool is_output) {
  try {
    // If this fails, so does the next step, which names the cause.
    [[maybe_unused]] const std::error_code not_made =
        is_output ? platform::create_folders(path.parent_path()) : std::error_code();
    platform::OutputFile file(
        path, is_output ? platform::OutputFile::Readers::kUsual : platform::OutputFile::Readers::kOwner);
    trace::pack(recording, recording.manifest(), file);
    packed_path_ = path.string();
    if (is_output && is_named_) {
      file.commit();
    } else {
      packed_path_ = file.commit_under_free_name().string();
    }
  } catch (const std::system_error& error) {
    if (problem_.empty()) problem_ = error.what();
    return false;
  }
  const std::filesystem::path name = std::filesystem::path(packed_path_).filename();
  place_ = is_output ? std::filesystem::path(output_).replace_filename(name).string() : packed_path_;
  return true;
}

void Destination::pack(const trace::Manifest& manifest) {
  spool_->keep(true);
  place_ = spool_->path().string();
  unpacked_manifest_ = manifest;
  const std::unique_ptr<trace::Recording> recording = open();
  std::error_code no_folder;
  const std::filesystem::path temporary = platform::temporary_folder(no_folder);
  is_packed_ =
      (!is_stream_ && try_to_pack(*recording, absolute_output_, true)) ||
      (!no_folder && try_to_pack(*recording, temporary / default_file_name(manifest.command.front()), false));
  // Processes that outlive the recording would go on filling a file that has no name.
  std::atomic_ref(header().max_bytes) = 0;
  if (!is_packed_) return;
  recycler_.reset();
  header_ = platform::Mapping();
  blocks_ = platform::File();
  spool_->keep(false);
  spool_.reset();
}

std::unique_ptr<trace::Recording> Destination::open() const {
  if (is_packed_) return trace::open_packed_file(packed_path_);
  return trace::open_spool_file(blocks_, *unpacked_manifest_, backends::function_table(),
                                recycler_ ? recycler_->history() : trace::SavedHistory());
}

void Destination::replace_manifest(const trace::Manifest& manifest) const {
  if (!is_packed_) return;
  platform::OutputFile file(packed_path_);
  trace::repack(packed_path_, manifest, file);
  file.commit();
}

void Destination::write_to_stream() const {
  platform::OutputFile stream(output_);
  trace::copy_packed(packed_path_, stream);
  platform::remove_tree(packed_path_);
}

}  // namespace backstall::cli
