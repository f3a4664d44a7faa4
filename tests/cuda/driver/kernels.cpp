// Modules, libraries and linking, and the built-in kernels that tests/cuda/kernels.hpp describes.

#include <atomic>
#include <cstring>
#include <fstream>
#include <map>
#include <sstream>

#include "objects.hpp"

namespace test_cuda {
namespace {

constexpr std::string_view kElfMagic = "\177ELF";

struct Module;

// A kernel of a library has no context. Like the real driver, launches take it for a function.
struct Function : Object {
  std::string name;
  const Module* module = nullptr;
};

// Also a library, and the state of a link.
struct Module : Object {
  std::string image;
  std::map<std::string, CUfunction> functions;
  // A library's module in each context, by the context's id.
  std::map<unsigned long long, CUmodule> loaded;
};

std::string compiled(const std::string& image) {
  if (image.starts_with(kElfMagic)) return image;
  const bool is_fat_binary = image.starts_with("\x50\xed\x55\xba");
  require(is_fat_binary || image.find(".entry") != std::string::npos, CUDA_ERROR_INVALID_IMAGE);
  spin_for(setting("jit_ms") * 1'000'000);
  return std::string(kElfMagic) + image;
}

std::string content_of(const char* path) {
  const std::ifstream file(&out(path));
  require(file.good(), CUDA_ERROR_FILE_NOT_FOUND);
  std::ostringstream content;
  content << file.rdbuf();
  return content.str();
}

template <class Handle>
void load(Handle* handle, const char* image, Context* context) {
  std::string binary = compiled(&out(image));
  if (context != nullptr && setting("loads_wait") != 0)
    wait_for(last_commands(*context), *context, has_blocking_sync(*context));
  create<Module>(handle, context).image = std::move(binary);
}

template <class T>
T argument(void** arguments, std::size_t index) {
  require(arguments != nullptr);
  return out(static_cast<T*>(arguments[index]));
}

Work mix_into(void** arguments) {
  const auto to = argument<CUdeviceptr>(arguments, 0);
  const auto from = argument<CUdeviceptr>(arguments, 1);
  const auto count = argument<unsigned>(arguments, 2);
  const auto salt = argument<unsigned>(arguments, 3);
  if (count > 0 && !(is_allocated(to, count * sizeof count) && is_allocated(from, count * sizeof count)))
    return {.error = CUDA_ERROR_ILLEGAL_ADDRESS};
  return {.body = [=] {
    auto* target = reinterpret_cast<unsigned*>(bytes_at(to));
    const auto* source = reinterpret_cast<const unsigned*>(bytes_at(from));
    for (unsigned i = 0; i < count; ++i) target[i] = target[i] * 31 + source[i] + salt;
  }};
}

Work work_of(const std::string& name, void** arguments) {
  const auto has = [&](const char* part) { return name.find(part) != std::string::npos; };
  if (has("mix_into")) return mix_into(arguments);
  if (has("work")) return {.duration_ns = argument<std::int64_t>(arguments, 0)};
  if (has("fail")) return {.duration_ns = 1'000'000, .error = CUDA_ERROR_ILLEGAL_ADDRESS};
  if (!has("wait_for_flag")) return {};
  auto* flag = reinterpret_cast<unsigned*>(bytes_at(argument<CUdeviceptr>(arguments, 0)));
  return {.is_ready = [flag] { return std::atomic_ref(*flag) != 0; }};
}

}  // namespace

// The node's parameters do not keep the kernel's arguments.
NodePtr kernel_node(const CUDA_KERNEL_NODE_PARAMS& launch) {
  const auto function = launch.func != nullptr ? get<Function>(launch.func) : get<Function>(launch.kern);
  const unsigned threads = launch.blockDimX * launch.blockDimY * launch.blockDimZ;
  require(threads > 0 && threads <= 1024 && launch.gridDimX > 0 && launch.gridDimY > 0 &&
          launch.gridDimZ > 0);
  NodePtr node = new_node(CU_GRAPH_NODE_TYPE_KERNEL, work_of(function->name, launch.kernelParams));
  node->work.is_kernel = true;
  node->kernel = launch;
  node->kernel.kernelParams = nullptr;
  return node;
}

API(cuModuleLoadData, CUmodule* handle, const char* image) { load(handle, image, &current_context()); }
EXPORT_AS(cuModuleLoadDataEx, body_cuModuleLoadData)
EXPORT_AS(cuModuleLoadFatBinary, body_cuModuleLoadData)
API(cuModuleLoad, CUmodule* handle, const char* path) {
  body_cuModuleLoadData(handle, content_of(path).c_str());
}

API(cuLibraryLoadData, CUlibrary* handle, const char* image) { load(handle, image, nullptr); }
API(cuLibraryLoadFromFile, CUlibrary* handle, const char* path) {
  load(handle, content_of(path).c_str(), nullptr);
}

API(cuModuleUnload, CUmodule handle) {
  for (const auto& [name, function] : get<Module>(handle)->functions) remove_object(function);
  remove_object(handle);
}
EXPORT_AS(cuLibraryUnload, body_cuModuleUnload)
EXPORT_AS(cuLinkDestroy, body_cuModuleUnload)

API(cuModuleGetFunction, CUfunction* handle, CUmodule module_handle, const char* name) {
  const auto module = get<Module>(module_handle);
  require(module->image.find(&out(name)) != std::string::npos, CUDA_ERROR_NOT_FOUND);
  CUfunction& known = module->functions[name];
  if (known == nullptr) {
    auto& function = create<Function>(&known, module->context);
    function.name = name;
    function.module = module.get();
  }
  out(handle) = known;
}
EXPORT_AS(cuLibraryGetKernel, body_cuModuleGetFunction)

API(cuLibraryGetModule, CUmodule* handle, CUlibrary library_handle) {
  const auto library = get<Module>(library_handle);
  CUmodule& module = library->loaded[current_context().id];
  if (module == nullptr) body_cuModuleLoadData(&module, library->image.c_str());
  out(handle) = module;
}

API(cuKernelGetFunction, CUfunction* handle, CUkernel kernel_handle) {
  const auto kernel = get<Function>(kernel_handle);
  CUmodule module = nullptr;
  body_cuLibraryGetModule(&module, handle_of<CUlibrary>(kernel->module));
  body_cuModuleGetFunction(handle, module, kernel->name.c_str());
}

API(cuFuncGetName, const char** name, CUfunction handle) {
  const auto function = get<Function>(handle);
  require(function->context != nullptr, CUDA_ERROR_INVALID_HANDLE);
  out(name) = function->name.c_str();
}

API(cuKernelGetName, const char** name, CUkernel handle) {
  const auto kernel = get<Function>(handle);
  require(kernel->context == nullptr, CUDA_ERROR_INVALID_HANDLE);
  out(name) = kernel->name.c_str();
}

API(cuFuncGetModule, CUmodule* module, CUfunction handle) {
  out(module) = handle_of<CUmodule>(get<Function>(handle)->module);
}

API(cuFuncGetAttribute, int* value, int attribute, CUfunction handle) {
  constexpr int kMaxThreadsInABlock = 0;
  constexpr int kRegisters = 4;
  get<Function>(handle);
  out(value) = attribute == kMaxThreadsInABlock ? 1024 : attribute == kRegisters ? 16 : 0;
}
EXPORT_AS(cuKernelGetAttribute, body_cuFuncGetAttribute)

API(cuLinkCreate_v2, unsigned /*count*/, void* /*options*/, void** /*values*/, CUlinkState* handle) {
  create<Module>(handle, &current_context());
}

API(cuLinkAddData_v2, CUlinkState handle, int /*type*/, const char* data, std::size_t size) {
  const std::string binary = compiled({&out(data), strnlen(data, size)});
  get<Module>(handle)->image += binary;
}

API(cuLinkAddFile_v2, CUlinkState handle, int type, const char* path) {
  const std::string content = content_of(path);
  body_cuLinkAddData_v2(handle, type, content.c_str(), content.size());
}

API(cuLinkComplete, CUlinkState handle, void** image, std::size_t* size) {
  std::string& linked = get<Module>(handle)->image;
  out(image) = linked.data();
  if (size != nullptr) *size = linked.size() + 1;
}

API_PTSZ(cuLaunchKernel, CUfunction function, unsigned grid_x, unsigned grid_y, unsigned grid_z,
         unsigned block_x, unsigned block_y, unsigned block_z, unsigned shared_bytes, CUstream handle,
         void** arguments) {
  const StreamPtr stream = stream_of(handle);
  issue(stream,
        kernel_node({function, grid_x, grid_y, grid_z, block_x, block_y, block_z, shared_bytes, arguments}));
}
EXPORT_AS(cuLaunchCooperativeKernel, body_cuLaunchKernel)
EXPORT_AS(cuLaunchCooperativeKernel_ptsz, body_cuLaunchKernel)

API_PTSZ(cuLaunchKernelEx, const CUlaunchConfig* config, CUfunction function, void** arguments) {
  const CUlaunchConfig& c = out(config);
  body_cuLaunchKernel(function, c.gridDimX, c.gridDimY, c.gridDimZ, c.blockDimX, c.blockDimY, c.blockDimZ,
                      c.sharedMemBytes, c.hStream, arguments);
}

}  // namespace test_cuda
