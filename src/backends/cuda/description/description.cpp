#include "backends/cuda/description/description.hpp"

#include "backends/cuda/api/errors.hpp"
#include "backends/cuda/api/functions.hpp"

namespace backstall::cuda {
namespace {

using api::Function;
using trace::ApiInfo;
using trace::FunctionInfo;
using trace::Operation;
using trace::StatusClass;

std::uint32_t traits_of(Function function) {
  switch (function) {
    case Function::cuGraphLaunch: return FunctionInfo::kLaunchesGraph;
    case Function::cuGraphicsMapResources: return FunctionInfo::kAcquiresShared;
    case Function::cuGraphicsUnmapResources: return FunctionInfo::kReleasesShared;
    case Function::cuLaunchHostFunc:
    case Function::cuLaunchHostFunc_v2:
    case Function::cuStreamAddCallback: return FunctionInfo::kRunsOnHost;
    case Function::cuEventElapsedTime:
    case Function::cuEventElapsedTime_v2: return FunctionInfo::kReadsDeviceTimes;
    case Function::cuModuleGetFunction:
    case Function::cuLibraryGetModule:
    case Function::cuKernelGetFunction: return FunctionInfo::kMayCompile;
    case Function::cuStreamQuery:
    case Function::cuEventQuery: return FunctionInfo::kPolls;
    case Function::cuMemAllocAsync:
    case Function::cuMemAllocFromPoolAsync:
    case Function::cuMemFreeAsync: return FunctionInfo::kUsesPool;
    case Function::cuDevicePrimaryCtxRetain:
    case Function::cuStreamCreate:
    case Function::cuStreamCreateWithPriority:
    case Function::cuStreamEndCapture:
    case Function::cuStreamSynchronize:
    case Function::cuEventSynchronize: return FunctionInfo::kFailureMatters;
    default: return 0;
  }
}

// The traits that whole families of functions share, and what a function is for.
std::uint32_t traits_by_name(Function function) {
  const std::string_view name = api::source_name_of(function);
  const auto has = [&](std::string_view part) { return name.find(part) != std::string_view::npos; };
  switch (api::operation_of(function)) {
    case Operation::kLaunch: return FunctionInfo::kHidesUses;
    case Operation::kTransfer:
    case Operation::kPointerCopy: return has("Async") ? std::uint32_t{FunctionInfo::kAsynchronous} : 0;
    case Operation::kRelease:
      return has("Ctx") || has("Stream") || has("Unload") ? std::uint32_t{FunctionInfo::kSetsUp} : 0;
    default: break;
  }
  if (trace::enqueues(api::operation_of(function))) return 0;
  if (has("CtxCreate") || has("CtxSynchronize") || has("GraphInstantiate"))
    return FunctionInfo::kFailureMatters;
  if (has("GraphExecUpdate") || has("NodeSet")) return FunctionInfo::kPreparesLaunch;
  if (has("GetInfo") || has("ElapsedTime") || has("GetMapped")) return FunctionInfo::kQueries;
  const bool manages = has("EventCreate") || has("EventDestroy") ||
                       (name.starts_with("cuMem") && api::operation_of(function) != Operation::kAllocate);
  return manages ? std::uint32_t{FunctionInfo::kManagesLifetime} : 0;
}

// The runtime may be linked into the program, where only its functions' names show it. The prefix "cuda"
// alone would take in the program's own functions too.
trace::Wrappers wrappers() {
  return {
      .function_prefixes = {"libcudart_static_", "cudart::", "__cuda", "cudaDeviceSynchronize",
                            "cudaDeviceReset", "cudaEvent", "cudaFree", "cudaFunc", "cudaGet", "cudaGraph",
                            "cudaHost", "cudaIpc", "cudaLaunch", "cudaLibrary", "cudaMalloc", "cudaMem",
                            "cudaOccupancy", "cudaSetDevice", "cudaStream"},
      .library_prefixes = {"libcuda.so", "libcudart"},
      .library_paths = {"/cuda/include/",    "-linux/include/", "/include/cccl/",  "/include/cuda_runtime",
                        ".cudafe1.",         "/thrust/",        "/cub/cub/",       "/include/cub/",
                        "/include/cutlass/", "/include/ATen/",  "/include/c10/",   "/include/torch/",
                        "/libtorch",         "/libc10",         "/libcublas",      "/libcudnn",
                        "/libcufft",         "/libcurand",      "/libcusolver",    "/libcusparse",
                        "/libnccl",          "/libnvinfer",     "/torchinductor_", "/.triton/",
                        "/__triton_launcher"},
      .stub_prefixes = {"__device_stub_", "__wrapper__device_stub_"}};
}

StatusClass class_of(CUresult code) {
  switch (code) {
    case CUDA_ERROR_NOT_READY: return StatusClass::kNotReady;
    case CUDA_ERROR_OUT_OF_MEMORY: return StatusClass::kOutOfMemory;
    case CUDA_ERROR_DEINITIALIZED:
    case CUDA_ERROR_HOST_MEMORY_ALREADY_REGISTERED: return StatusClass::kHarmless;
    case CUDA_ERROR_NO_BINARY_FOR_GPU:
    case CUDA_ERROR_INVALID_PTX:
    case CUDA_ERROR_UNSUPPORTED_PTX_VERSION: return StatusClass::kBuildFailed;
    case CUDA_ERROR_NO_DEVICE:
    case CUDA_ERROR_STUB_LIBRARY:
    case CUDA_ERROR_SYSTEM_DRIVER_MISMATCH: return StatusClass::kNoDriver;
    default: return api::is_kernel_fault(code) ? StatusClass::kDeviceFault : StatusClass::kOther;
  }
}

std::vector<trace::Status> statuses() {
  return {
#define CUDA_ERROR(name, code) {code, class_of(CUDA_ERROR_##name), "CUDA_ERROR_" #name},
#include "backends/cuda/api/errors.def"
  };
}

}  // namespace

void describe_api(trace::FunctionTable& table) {
  table.add({.id = api::kApiId,
             .name = "CUDA",
             .queue_label = "CUDA stream",
             .traits = ApiInfo::kPartlyRecorded | ApiInfo::kRawPointers | ApiInfo::kContextOwnsObjects |
                       ApiInfo::kLoadsLazily,
             .name_prefixes = {"cu"},
             .wrappers = wrappers(),
             .statuses = statuses(),
             .no_driver_message = "CUDA found no usable device; check that nvidia-smi lists one, and that "
                                  "CUDA_VISIBLE_DEVICES does not hide it"});
  for (std::size_t index = 0; index < api::kFunctionCount; ++index) {
    const auto function = static_cast<Function>(index);
    table.add(api::id_of(function),
              {std::string(api::source_name_of(function)), api::kApiId, api::operation_of(function),
               traits_of(function) | traits_by_name(function)});
  }
}

}  // namespace backstall::cuda
