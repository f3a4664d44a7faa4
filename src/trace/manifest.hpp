// The manifest: what the launcher knows of a run, as opposed to what was recorded inside the program.

#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/time.hpp"
#include "platform/system_description.hpp"
#include "platform/termination.hpp"
#include "trace/format/records.hpp"

namespace backstall::trace {

struct SourcePlace {
  std::string function;
  std::string file;
  int line = 0;
};

// A run's place in a parallel job.
struct Rank {
  std::uint32_t number = 0;
  std::uint32_t count = 0;  // 0 if the job's launcher does not say.
};

// A process of the run that Backstall could not enter.
struct UnrecordedProcess {
  std::string name;
  std::string reason;  // Completes "Backstall cannot record ...".
  // If this is not 0 and the recording has a process of this number, it was entered after all. That happens
  // when a statically linked program, such as an emulator, loads another program into itself.
  std::uint32_t unless_recorded = 0;
};

struct Manifest {
  std::vector<std::string> command;
  std::string host;
  platform::SystemDescription system;
  std::vector<std::string> fixes;
  std::optional<Rank> rank;
  std::optional<Nanos> started;                   // Since 1970, by its host's clock.
  std::optional<Nanos> wall;                      // Absent if the launcher died.
  std::optional<platform::ProcessResult> result;  // Also absent if the program outlasted the recording.

  // Calls from before this time were not kept. The few that the recording has only tell of objects.
  Nanos kept_from = 0;
  bool is_live = false;  // The program is still being recorded. No file says this.

  std::vector<std::string> notes;
  std::vector<UnrecordedProcess> unrecorded;  // Those with the same reason lie together.
  std::vector<std::string> why_empty;         // Sentences that apply only if the recording has no call.
  std::uint32_t missing_processes = 0;        // They were entered, but could write nothing.
  StopCause missing_cause = StopCause::kNone;

  // The launcher saves a recording before it analyses it, and adds the two maps below afterwards.
  bool awaits_analysis = false;
  // By `frame_key`. Where functions were inlined, a frame has several places, innermost first.
  std::map<std::string, std::vector<SourcePlace>> places;
  // By device key: what `doctor` measured on the machine of the run, in the text form of its cache.
  std::map<std::string, std::string> calibration;
};

std::string frame_key(const std::string& module_path, std::uint32_t offset);

std::string serialise(const Manifest& manifest);
// Upgrades an older format, and returns nothing if the text is damaged. Throws std::runtime_error if it is
// from a later format, or past the limits of bounded_json.hpp.
std::optional<Manifest> parse_manifest(std::string_view text);

// Throws std::runtime_error for a format that is newer than this build.
void require_known_version(std::uint32_t version);

}  // namespace backstall::trace
