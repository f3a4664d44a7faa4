// Manages the files of a recording, from the spool that the program writes to the packed file.

#pragma once

#include <filesystem>
#include <memory>
#include <optional>
#include <string>

#include "platform/clock.hpp"
#include "platform/file.hpp"
#include "platform/temporary_file.hpp"
#include "trace/format/spool.hpp"
#include "trace/recording.hpp"
#include "trace/spool_recycler.hpp"

namespace backstall::cli {

class Destination {
 public:
  // With no `output`, a new file in the current folder. Throws std::system_error, now and not after a long
  // run, if the output can never be written. A full disk is not such a case.
  Destination(const std::string& output, const trace::Manifest& manifest, std::uint64_t max_bytes);

  // It has no folder if there is no room for one anywhere.
  [[nodiscard]] trace::SpoolAddress spool() const;
  [[nodiscard]] const std::string& output() const { return output_; }

  // These are for a destination that has a spool. Call the first before the program starts.
  void start(const platform::RunClock& clock, const trace::Retention& retention);
  [[nodiscard]] bool is_empty() const;
  // Null if all calls are kept. It must have stopped before `pack`.
  [[nodiscard]] trace::SpoolRecycler* recycler() { return recycler_ ? &*recycler_ : nullptr; }

  // Ends the recording and packs it: into the temporary folder if its own has no room, or if the output is a
  // pipe or a device. With no room there either, the spool stays.
  void pack(const trace::Manifest& manifest);

  // These are for after `pack`.
  [[nodiscard]] std::unique_ptr<trace::Recording> open() const;
  // Throws std::system_error if there is no room for that, and the recording then stays as it was.
  void replace_manifest(const trace::Manifest& manifest) const;
  [[nodiscard]] bool must_copy_to_stream() const { return is_stream_ && is_packed_; }
  // Throws std::system_error.
  void write_to_stream() const;
  // Where the recording is, as the user would name it.
  [[nodiscard]] const std::string& place() const { return place_; }
  // Why the recording is not where it should be; empty if it is.
  [[nodiscard]] const std::string& problem() const { return problem_; }

 private:
  void start_spool(const std::string& prefix, const trace::Manifest& manifest, std::uint64_t max_bytes);
  [[nodiscard]] trace::SpoolHeader& header() const;
  bool try_to_pack(const trace::Recording& recording, const std::filesystem::path& path, bool is_output);

  std::string output_;
  std::filesystem::path absolute_output_;  // The program may remove the current folder, and make it again.
  bool is_named_;
  bool is_stream_;
  std::optional<platform::TemporaryFolder> spool_;
  platform::File blocks_;  // Held, as the program may empty the folder that the spool is in.
  platform::Mapping header_;
  std::optional<trace::SpoolRecycler> recycler_;
  std::optional<trace::Manifest> unpacked_manifest_;
  bool is_packed_ = false;
  std::string packed_path_;
  std::string place_;
  std::string problem_;
};

}  // namespace backstall::cli
