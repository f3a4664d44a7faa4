// What the exec hook and the launcher both need to know of programs and libraries.
//
// The hook runs between vfork and exec, so nothing here allocates, takes a lock or throws.

#pragma once

#include <string_view>

namespace backstall::platform {

// The hook lies in this folder beside the injected library, and is preloaded by this name.
inline constexpr const char* kHookFolder = "exec";
inline constexpr const char* kHookName = "libbackstall-exec.so";
// The paths of the shims that the hook keeps in front, separated by colons.
inline constexpr const char* kLeadingShimsVariable = "BACKSTALL_LEADING_SHIMS";
// A shim that has a link of this name beside it depends on the real library, which is in the linked folder.
// The dynamic linker finds there what the shim does not export.
inline constexpr const char* kRealFolderLink = "driver";

// Whether the file's job may be to start another program, and the hook can safely be preloaded into it. That
// holds for shells and their scripts, for tools such as env, and for an AppImage and its AppRun.
bool is_launcher(const char* path);

// Whether the shim has all that the library exports. A file that is no 64-bit library exports nothing.
bool shim_covers(const char* shim, const char* library);

}  // namespace backstall::platform
