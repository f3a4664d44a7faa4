// Reads a spool: the folder that a recording is while its program runs. Failures throw std::runtime_error.

#pragma once

#include <memory>
#include <string>

#include "trace/recording.hpp"

namespace backstall::trace {

std::unique_ptr<Recording> open_spool_folder(const std::string& folder);

// This is for the launcher, which holds the file of blocks open. By the end of the run it knows more than the
// manifest that it wrote into the folder at the start.
std::unique_ptr<Recording> open_spool_file(const std::string& path, Manifest manifest,
                                           FunctionTable functions);

}  // namespace backstall::trace
