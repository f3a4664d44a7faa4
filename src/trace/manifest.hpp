#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "platform/process.hpp"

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

// What the launcher knows of a run.
struct Manifest {
  std::vector<std::string> command;
  std::string host;
  std::vector<std::string> fixes;
  std::optional<Nanos> wall;                 // Absent if the launcher died.
  std::optional<platform::Outcome> outcome;  // Absent also if the program outlasted the recording.
  std::vector<std::string> notes;
  std::uint32_t missing_processes = 0;  // They could write nothing.
  int missing_cause = 0;                // As a block's stop cause.
  // By `frame_key`; innermost first where functions were inlined.
  std::map<std::string, std::vector<SourcePlace>> places;
  // By device key: what `doctor` measured on the machine of the run, as that cache's text.
  std::map<std::string, std::string> device_figures;
  std::optional<Rank> rank;
  std::optional<Nanos> started;  // Since 1970, by its host's clock.
};

std::string frame_key(const std::string& module_path, std::uint32_t offset);

std::string serialise(const Manifest& manifest);
// Nothing if it is damaged. Throws std::runtime_error if it is from a later format, or past the limits.
std::optional<Manifest> parse_manifest(std::string_view text);

}  // namespace backstall::trace
