// Looking at and changing folders. On some systems std::filesystem cannot reach long paths, gives times in
// whole seconds, or cannot remove a file that is open.

#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <system_error>
#include <vector>

namespace backstall::platform {

enum class FileKind { kMissing, kFile, kFolder, kDeviceOrPipe };

// Unlike std::filesystem::absolute, it keeps a path to another host's share. Throws std::system_error.
std::filesystem::path absolute_path(const std::filesystem::path& path);

// It follows links.
FileKind kind_of_file(const std::filesystem::path& path);
// A number that only serves to compare with another. Nothing if the file is missing.
std::optional<std::int64_t> modification_time(const std::filesystem::path& path);

// In no set order. None if the folder cannot be read.
std::vector<std::string> names_in_folder(const std::filesystem::path& folder);
// It ignores case where the system's file names do.
bool file_name_starts_with(const std::string& name, const std::string& prefix);

// Makes the folder and those above it, where they are missing.
std::error_code create_folders(const std::filesystem::path& folder);
// Removes what it can of a file, or of a folder and its content, even if other processes have them open.
void remove_tree(const std::filesystem::path& path);

// The folder that the environment names for temporary files. It is an error if that does not exist.
std::filesystem::path temporary_folder(std::error_code& error);

}  // namespace backstall::platform
