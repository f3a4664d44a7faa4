// Scenarios for the recording of modules, libraries and the kernels in them.

#include <fstream>

#include "tests/cuda/scenario.hpp"

namespace scenario::module_records {
namespace {

// A fat binary with PTX, and with machine code for one compute capability.
std::string fat_binary(std::uint32_t capability) {
  const std::array<std::uint32_t, 20> words{0xba55ed50, 0x100001, 64, 0,  1, 32, 0, 0, 0, 0,
                                            0,          50,       2,  32, 0, 0,  0, 0, 0, capability};
  return {reinterpret_cast<const char*>(words.data()), sizeof words};
}

// Loads modules in the way that is named.
SCENARIO(module_loads) {
  const std::string& way = word(0);
  int major = 0;
  check(cuDeviceGetAttribute(&major, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, 0));
  std::ofstream("kernels.ptx") << kPtx << "// From a file";
  for (unsigned round = 0; round < (way == "kept" ? 20 : 12); ++round) {
    std::string image = kPtx + std::string("// Another text ");
    if (way == "different" || way == "linked-different") image += std::string(round + 1, 'x');
    if (way == "machine-code") image.insert(0, "\177ELF");
    if (way.starts_with("fat")) image = fat_binary(10 * (way == "fat-for-this" ? major : major - 1));
    CUmodule module = nullptr;
    if (way.starts_with("linked")) {
      CUlinkState link = nullptr;
      void* linked = nullptr;
      check(cuLinkCreate_v2(0, nullptr, nullptr, &link));
      check(cuLinkAddData_v2(link, CU_JIT_INPUT_PTX, image.data(), image.size(), "", 0, nullptr, nullptr));
      check(cuLinkComplete(link, &linked, nullptr));
      check(cuModuleLoadData(&module, linked));
      check(cuLinkDestroy(link));
    } else if (way == "file") {
      check(cuModuleLoad(&module, "kernels.ptx"));
    } else {
      int max_registers = 0;
      // NOLINTNEXTLINE(performance-no-int-to-ptr): an option's value is a number in a pointer.
      auto* value = reinterpret_cast<void*>(std::uintptr_t{way == "options" ? 32 + round : 32});
      check(cuModuleLoadDataEx(&module, image.c_str(), 1, &max_registers, &value));
    }
    gpu.work(0);
    check(cuCtxSynchronize());
    if (way != "kept") check(cuModuleUnload(module));
  }
}

void launch(const void* kernel) {
  check(cuLaunchKernel(static_cast<CUfunction>(const_cast<void*>(kernel)), 1, 1, 1, 32, 1, 1, 0, nullptr,
                       nullptr, nullptr));
  check(cuCtxSynchronize());
}

// Launches each kernel that is named from a module of its own, and the last one also from a library.
SCENARIO(module_kernel_names) {
  std::string image;
  for (std::size_t index = 1; index <= number(0); ++index) {
    image = ".entry " + word(index);
    CUmodule module = nullptr;
    CUfunction function = nullptr;
    check(cuModuleLoadData(&module, image.c_str()));
    check(cuModuleGetFunction(&function, module, word(index).c_str()));
    launch(function);
    check(cuModuleUnload(module));
  }
  CUlibrary library = nullptr;
  CUkernel kernel = nullptr;
  CUfunction function = nullptr;
  check(cuLibraryLoadData(&library, image.c_str(), nullptr, nullptr, 0, nullptr, nullptr, 0));
  check(cuLibraryGetKernel(&kernel, library, word(number(0)).c_str()));
  launch(kernel);
  check(cuKernelGetFunction(&function, kernel));
  launch(function);
}

// Takes the number of look-ups. The second library gets the handles that the first has freed.
SCENARIO(module_look_ups) {
  for (const std::string name : {"first", "second"}) {
    CUlibrary library = nullptr;
    CUkernel kernel = nullptr;
    CUfunction function = nullptr;
    check(cuLibraryLoadData(&library, (".entry " + name).c_str(), nullptr, nullptr, 0, nullptr, nullptr, 0));
    check(cuLibraryGetKernel(&kernel, library, name.c_str()));
    for (std::size_t round = 0; round < number(0); ++round) check(cuKernelGetFunction(&function, kernel));
    launch(function);
    check(cuLibraryUnload(library));
  }
}

}  // namespace
}  // namespace scenario::module_records
