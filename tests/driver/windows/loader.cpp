// Makes the test driver an OpenCL.dll that lies beside a program, in front of Wine's own. It runs only under
// Wine. The functions that Wine lacks, those after OpenCL 1.2 and all extensions, go straight to PoCL.

#include <windows.h>

#include "host.hpp"

namespace test_driver {
namespace {

using backstall::opencl::api::Function;
using backstall::opencl::api::kFunctionCount;
using backstall::opencl::api::name_of;

using Word = std::uintptr_t;

const cl_icd_dispatch& loader_table();

// Every parameter of OpenCL is one word, and a function ignores those beyond its own. So one signature does
// for all, even for the extensions whose parameters the headers do not give.
using AnyFunction = Word (*)(Word, Word, Word, Word, Word, Word, Word, Word, Word, Word, Word, Word, Word,
                             Word);

std::array<void*, kFunctionCount> host_functions;

template <std::size_t kIndex, class... Words>
Word call_host_function(Words... words) {
  return call_host(reinterpret_cast<AnyFunction>(host_functions[kIndex]), words...);
}

// Returns a Windows function that calls PoCL's `address`.
template <Function F>
void* adapted(void* address) {
  constexpr auto kIndex = static_cast<std::size_t>(F);
  host_functions[kIndex] = address;
  const AnyFunction adapter = call_host_function<kIndex>;
  return address != nullptr ? reinterpret_cast<void*>(adapter) : nullptr;
}

void* find_extension_for(cl_platform_id platform, const char* wanted) {
  const std::string_view name = wanted != nullptr ? wanted : "";
  // As in Khronos's loader, it is in the table but is not exported.
  if (name == "clGetGLContextInfoKHR") return reinterpret_cast<void*>(loader_table().clGetGLContextInfoKHR);
  const auto find = [&] {
    return call_host(host_pocl->clGetExtensionFunctionAddressForPlatform, platform, wanted);
  };
#define CORE(function, operation, parameters, version)
#define EXTENSION(function, operation) PROVISIONAL(function)
#define PROVISIONAL(function) \
  if (name == #function) return adapted<Function::function>(find());
#include "backends/opencl/api/functions.def"
  return nullptr;
}

cl_platform_id first_platform = nullptr;

void* find_extension(const char* name) { return find_extension_for(first_platform, name); }

template <Function F>
void* wine_or_host(HMODULE wine, void* host) {
  const FARPROC exported = GetProcAddress(wine, std::string(name_of(F)).c_str());
  return exported != nullptr ? reinterpret_cast<void*>(exported) : adapted<F>(host);
}

// The headers' table ends with OpenCL 3.0.
#define UP_TO_3_0(version, ...) UP_TO_3_0_##version(__VA_ARGS__)
#define UP_TO_3_0_1_0(...) __VA_ARGS__
#define UP_TO_3_0_1_1(...) __VA_ARGS__
#define UP_TO_3_0_1_2(...) __VA_ARGS__
#define UP_TO_3_0_2_0(...) __VA_ARGS__
#define UP_TO_3_0_2_1(...) __VA_ARGS__
#define UP_TO_3_0_2_2(...) __VA_ARGS__
#define UP_TO_3_0_3_0(...) __VA_ARGS__
#define UP_TO_3_0_3_1(...)

cl_icd_dispatch make_loader_table() {
  std::wstring folder(MAX_PATH, L'\0');
  folder.resize(GetSystemDirectoryW(folder.data(), MAX_PATH));
  const HMODULE wine = LoadLibraryW((folder + L"\\opencl.dll").c_str());
  // The relay threads and PoCL's callbacks must not outlive this DLL.
  HMODULE own = nullptr;
  GetModuleHandleExW(GET_MODULE_HANDLE_EX_FLAG_PIN | GET_MODULE_HANDLE_EX_FLAG_FROM_ADDRESS,
                     reinterpret_cast<LPCWSTR>(&first_platform), &own);
  reinterpret_cast<decltype(&clGetPlatformIDs)>(wine_or_host<Function::clGetPlatformIDs>(wine, nullptr))(
      1, &first_platform, nullptr);
  host_pocl = *reinterpret_cast<const cl_icd_dispatch**>(first_platform);

  cl_icd_dispatch table{};
#define CORE(name, operation, parameters, version)                        \
  UP_TO_3_0(version, table.name = reinterpret_cast<decltype(table.name)>( \
                         wine_or_host<Function::name>(wine, reinterpret_cast<void*>(host_pocl->name)));)
#define EXTENSION(name, operation)
#define PROVISIONAL(name)
#include "backends/opencl/api/functions.def"
  table.clGetExtensionFunctionAddressForPlatform = find_extension_for;
  table.clGetExtensionFunctionAddress = find_extension;
  add_callbacks(table);
  add_behaviours(table);
  return table;
}

// It is made in the first call, as no DLL may be loaded from DllMain.
const cl_icd_dispatch& loader_table() {
  static const cl_icd_dispatch table = make_loader_table();
  return table;
}

template <auto kMember, class Result, class... Parameters>
constexpr auto forwarder(Result (*cl_icd_dispatch::* /*member*/)(Parameters...)) {
  return +[](Parameters... arguments) { return (loader_table().*kMember)(arguments...); };
}

}  // namespace
}  // namespace test_driver

// Each export is a jump, which needs no list of parameters. CMakeLists.txt says which of them are exported.
#define CORE(name, operation, parameters, version)                                               \
  UP_TO_3_0(version, extern "C" const auto forward_##name =                                      \
                         test_driver::forwarder<&cl_icd_dispatch::name>(&cl_icd_dispatch::name); \
            asm(".text; .globl " #name "; .def " #name "; .scl 2; .type 32; .endef; " #name      \
                ": jmp *forward_" #name "(%rip)");)
#define EXTENSION(name, operation)
#define PROVISIONAL(name)
#include "backends/opencl/api/functions.def"
