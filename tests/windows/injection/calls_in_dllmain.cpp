// A DLL that calls OpenCL once as it is loaded, and once as it is unloaded.

#include <windows.h>

#include "platforms.hpp"

namespace {

unsigned platforms = 0;

}  // namespace

extern "C" __declspec(dllexport) unsigned platforms_in_dllmain() { return platforms; }

// NOLINTNEXTLINE(readability-identifier-naming): the C runtime calls this name.
extern "C" BOOL WINAPI DllMain(HINSTANCE /*own*/, DWORD reason, void* /*is_imported*/) {
  if (reason == DLL_PROCESS_ATTACH || reason == DLL_PROCESS_DETACH)
    platforms = count_platforms(clGetPlatformIDs);
  return platforms > 0 ? TRUE : FALSE;
}
