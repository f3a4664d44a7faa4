#pragma once

#include "trace/reader.hpp"

// Reads the folder that a recording is while its program runs. Failures throw std::runtime_error.
namespace backstall::trace {

std::unique_ptr<Recording> open_spool_folder(const std::string& folder);

// For the launcher, which holds the file of blocks, and knows more than it wrote into the folder at the
// start.
std::unique_ptr<Recording> open_spool_file(const std::string& path, Manifest manifest);

}  // namespace backstall::trace
