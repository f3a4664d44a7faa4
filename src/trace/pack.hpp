// Writes .bst files.

#pragma once

#include "platform/output_file.hpp"
#include "trace/recording.hpp"

namespace backstall::trace {

// Writes the blocks of `source`, under `manifest`, as a .bst file. The caller commits it.
void pack(const Recording& source, const Manifest& manifest, platform::OutputFile& output);

// Writes a file that `pack` made again, with `manifest` in place of its own. The caller commits it.
void repack(const std::string& path, const Manifest& manifest, platform::OutputFile& output);

// Writes the file as it is.
void copy_packed(const std::string& path, platform::OutputFile& output);

}  // namespace backstall::trace
