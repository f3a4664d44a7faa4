// Reads a spool: the folder that a recording is while its program runs. Failures throw std::runtime_error.

#pragma once

#include <memory>
#include <optional>
#include <string>

#include "trace/recording.hpp"
#include "trace/spool_history.hpp"

namespace backstall::trace {

// If the program still runs, the recording reaches up to now.
std::unique_ptr<Recording> open_spool_folder(const std::string& folder);

// This is for the launcher, which holds the file of blocks open. By the end of the run it knows more than the
// manifest that it wrote into the folder at the start.
std::unique_ptr<Recording> open_spool_file(const platform::File& file, Manifest manifest,
                                           FunctionTable functions, SavedHistory history);

// A recording of just these extents, which it copies at once, and of the history before them.
std::unique_ptr<Recording> copy_extents(const ByteSource& file, std::span<const SpooledExtent> extents,
                                        Manifest manifest, FunctionTable functions, SavedHistory history);

// Whether the launcher of the spool with this file of blocks is still recording.
bool is_still_recording(const platform::File& blocks);
// The time in a run that is still recording. Nothing on another host, whose clock differs.
std::optional<Nanos> present_time(const Manifest& manifest, const SpoolHeader& header);

}  // namespace backstall::trace
