// Reading the file of a program or a DLL with the offsets that it has in memory.

#pragma once

#include <windows.h>

#include <memory>
#include <string>

#include "platform/windows/handle.hpp"
#include "platform/windows/wide_text.hpp"

namespace backstall::platform {

using ImageView = std::unique_ptr<void, decltype(&UnmapViewOfFile)>;

// Maps a module as the loader would, but so that none of its code can run. Null if the file is no module.
inline ImageView view_of_module(const std::string& path) {
  const Handle file(CreateFileW(wide(path).c_str(), GENERIC_READ, FILE_SHARE_READ | FILE_SHARE_DELETE,
                                nullptr, OPEN_EXISTING, 0, nullptr));
  const Handle mapping(
      file ? CreateFileMappingW(file.get(), nullptr, PAGE_READONLY | SEC_IMAGE_NO_EXECUTE, 0, 0, nullptr)
           : nullptr);
  return {mapping ? MapViewOfFile(mapping.get(), FILE_MAP_READ, 0, 0, 0) : nullptr, UnmapViewOfFile};
}

}  // namespace backstall::platform
