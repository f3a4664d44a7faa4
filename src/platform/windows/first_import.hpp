// Making a DLL the first import of a process that has not run yet. The loader then starts that DLL before any
// of the program's own, on the program's main thread.

#pragma once

#include <windows.h>

#include <cstddef>
#include <optional>
#include <string>

namespace backstall::platform {

// The executable of another process.
struct RemoteExecutable {
  std::byte* base;
  std::byte* headers_address;
  IMAGE_NT_HEADERS64 headers;  // Beyond OptionalHeader.Magic, they are valid only for a 64-bit file.
};

// Nothing if the process's memory cannot be read.
std::optional<RemoteExecutable> find_executable(HANDLE process);

// The loader reads an import's name in a code page that it chooses, so `library` must be a path in ASCII, and
// shorter than this.
inline constexpr std::size_t kMaxImportName = 240;

// The DLL must export a function with the number 1. If the process was given one in this way before, that one
// is replaced. After a failure the process runs as it would have.
bool add_first_import(HANDLE process, const RemoteExecutable& executable, const std::string& library);

// The DLL calls this when it starts, so that the program finds its headers as they are in its file.
void restore_own_imports();

}  // namespace backstall::platform
