// The test GPU as an opengl32.dll for a program's folder, in front of the system's. It has one more
// behaviour:
//   drivers  glBufferData has another address in each context, which fails in any other

#include <windows.h>

#define GL_GLEXT_PROTOTYPES
#include <GL/glcorearb.h>

#include <array>
#include <map>
#include <mutex>
#include <string>
#include <string_view>
#include <utility>

#include "tests/gl/test_gl.hpp"

namespace {

void* system_export(const char* name) {
  static const auto kLibrary = [] {
    std::wstring folder(MAX_PATH, L'\0');
    folder.resize(GetSystemDirectoryW(folder.data(), MAX_PATH));
    return LoadLibraryW((folder + L"\\opengl32.dll").c_str());
  }();
  return reinterpret_cast<void*>(GetProcAddress(kLibrary, name));
}
#define SYSTEM(name) reinterpret_cast<decltype(&::name)>(system_export(#name))

// Its functions for fences and queries change the last error, as a driver's may.
void* system_function(const char* name) {
  const DWORD error = GetLastError();
  static std::mutex mutex;
  static std::map<std::string, void*> known;
  const std::lock_guard lock(mutex);
  void*& function = known[name];
  if (function == nullptr) function = system_export(name);
  if (function == nullptr) function = reinterpret_cast<void*>(SYSTEM(wglGetProcAddress)(name));
  const std::string_view text = name;
  SetLastError(text.ends_with("Sync") || text.ends_with("Counter") ? ERROR_INVALID_DATA : error);
  return function;
}

std::array<HGLRC, 8> contexts_of_drivers{};

template <std::size_t kDriver>
void buffer_data_of_driver(GLenum target, GLsizeiptr size, const void* data, GLenum usage) {
  if (SYSTEM(wglGetCurrentContext)() != contexts_of_drivers[kDriver]) ExitProcess(77);
  reinterpret_cast<decltype(&glBufferData)>(system_function("glBufferData"))(target, size, data, usage);
}

template <std::size_t... kDrivers>
void* buffer_data_of_current_driver(std::index_sequence<kDrivers...> /*unused*/) {
  HGLRC current = SYSTEM(wglGetCurrentContext)();
  std::size_t driver = 0;
  while (contexts_of_drivers.at(driver) != nullptr && contexts_of_drivers.at(driver) != current) ++driver;
  contexts_of_drivers.at(driver) = current;
  return reinterpret_cast<void*>(std::array{&buffer_data_of_driver<kDrivers>...}.at(driver));
}

}  // namespace

extern "C" {

void* get_function(const char* name) {
  if (test_gl::mesa_function == nullptr) test_gl::mesa_function = system_function;
  const std::string_view text = name;
  if (text == "glBufferData" && test_gl::has_behaviour("drivers"))
    return buffer_data_of_current_driver(std::make_index_sequence<contexts_of_drivers.size()>());
  // Some drivers say with these numbers that they lack a function.
  static const std::map<std::string_view, std::intptr_t> kMissing{{"glDrawMeshTasksNV", 1},
                                                                  {"glMakeBufferResidentNV", 2},
                                                                  {"glMakeNamedBufferResidentNV", 3},
                                                                  {"glMakeImageHandleResidentNV", -1}};
  // NOLINTNEXTLINE(performance-no-int-to-ptr)
  return kMissing.contains(text) ? reinterpret_cast<void*>(kMissing.at(text)) : test_gl::own_function(name);
}

int choose_pixel_format(HDC device, const PIXELFORMATDESCRIPTOR* format) {
  return reinterpret_cast<decltype(&ChoosePixelFormat)>(system_export("wglChoosePixelFormat"))(device,
                                                                                               format);
}
BOOL set_pixel_format(HDC device, int index, const PIXELFORMATDESCRIPTOR* format) {
  return reinterpret_cast<decltype(&SetPixelFormat)>(system_export("wglSetPixelFormat"))(device, index,
                                                                                         format);
}
BOOL swap_buffers(HDC device) {
  // A driver's own call of an export must not count as the program's.
  void* exported =
      reinterpret_cast<void*>(GetProcAddress(GetModuleHandleW(L"opengl32.dll"), "wglShareLists"));
  reinterpret_cast<decltype(&wglShareLists)>(exported)(nullptr, nullptr);
  return reinterpret_cast<decltype(&SwapBuffers)>(system_export("wglSwapBuffers"))(device);
}
HGLRC create_context(HDC device) { return SYSTEM(wglCreateContext)(device); }
BOOL delete_context(HGLRC context) { return SYSTEM(wglDeleteContext)(context); }
HGLRC get_current_context() { return SYSTEM(wglGetCurrentContext)(); }
HDC get_current_device() { return SYSTEM(wglGetCurrentDC)(); }
BOOL make_current(HDC device, HGLRC context) { return SYSTEM(wglMakeCurrent)(device, context); }
BOOL share_lists(HGLRC first, HGLRC second) { return SYSTEM(wglShareLists)(first, second); }

}  // extern "C"
