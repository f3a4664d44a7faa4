// Makes the test driver an installable client driver, which the system's loader finds through a .icd file.

#include <dlfcn.h>
#include <sys/mman.h>
#include <unistd.h>

#include "tests/driver/test_driver.hpp"

namespace {

cl_platform_id only_platform = nullptr;

// All of PoCL's objects point to one dispatch table, so patching that table intercepts every call.
cl_icd_dispatch& take_over_pocl() {
  void* library = dlopen("libpocl.so.2", RTLD_NOW);
  const auto find = reinterpret_cast<decltype(&clGetExtensionFunctionAddress)>(
      dlsym(library, "clGetExtensionFunctionAddress"));
  reinterpret_cast<decltype(&clGetPlatformIDs)>(find("clIcdGetPlatformIDsKHR"))(1, &only_platform, nullptr);
  cl_icd_dispatch& table = **reinterpret_cast<cl_icd_dispatch**>(only_platform);
  const std::size_t into_page =
      reinterpret_cast<std::uintptr_t>(&table) % static_cast<std::size_t>(getpagesize());
  mprotect(reinterpret_cast<char*>(&table) - into_page, into_page + sizeof table, PROT_READ | PROT_WRITE);
  test_driver::add_behaviours(table);
  return table;
}

const cl_icd_dispatch& patched_table() {
  static const cl_icd_dispatch& table = take_over_pocl();
  return table;
}

cl_int list_platforms(cl_uint room, cl_platform_id* platforms, cl_uint* count) {
  patched_table();
  if (room > 0 && platforms != nullptr) *platforms = only_platform;
  if (count != nullptr) *count = 1;
  return CL_SUCCESS;
}

}  // namespace

extern "C" [[gnu::visibility("default")]] void* clGetExtensionFunctionAddress(const char* name) {
  if (std::string_view(name) == "clIcdGetPlatformIDsKHR") return reinterpret_cast<void*>(list_platforms);
  if (std::string_view(name) != "clGetPlatformInfo") return nullptr;
  return reinterpret_cast<void*>(patched_table().clGetPlatformInfo);
}
