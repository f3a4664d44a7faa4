// File descriptors as Linux sees them, for the code that implements the portable headers.

#pragma once

#include <cerrno>
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <span>
#include <string>
#include <system_error>
#include <vector>

#include "platform/file.hpp"

namespace backstall::platform {

inline int descriptor_of(const File& file) { return static_cast<int>(file.native_handle()); }
// Takes ownership of a descriptor. The File is empty for -1.
inline File file_from(int descriptor) { return File(static_cast<File::NativeHandle>(descriptor)); }

inline std::error_code last_error() { return {errno, std::generic_category()}; }

// Opens with O_CLOEXEC, and is no cancellation point. On failure the File is empty and errno is set.
File open_file(const std::filesystem::path& path, int flags);
// Returns false, with errno set, if not all bytes could be written.
bool write_all(const File& file, std::span<const std::byte> bytes);

// Growing a file past RLIMIT_FSIZE would raise SIGXFSZ, so writers ask first.
bool exceeds_file_size_limit(std::uint64_t size);

// Where a symbolic link points; empty if the path is no link.
std::string link_target(const std::filesystem::path& path);
// The entries of a folder whose names are numbers, as in /proc. It uses a private descriptor.
std::vector<std::uint32_t> numbered_entries(const std::filesystem::path& folder);

// Closes the descriptors that this process inherited. The standard streams among them then lead to /dev/null.
void close_inherited_descriptors(const std::vector<int>& except);

}  // namespace backstall::platform
