#include "backends/cuda/description/description.hpp"

#include "backends/cuda/api/cuda.hpp"
#include "backends/cuda/api/functions.hpp"

namespace backstall::cuda {
namespace {

using api::Function;
using trace::FunctionInfo;
using trace::StatusClass;

std::uint32_t traits_of(Function function) {
  switch (function) {
    case Function::cuInit: return FunctionInfo::kFindsDrivers;
    case Function::cuGraphicsMapResources: return FunctionInfo::kAcquiresShared;
    case Function::cuGraphicsUnmapResources: return FunctionInfo::kReleasesShared;
    case Function::cuLaunchHostFunc:
    case Function::cuStreamAddCallback: return FunctionInfo::kRunsOnHost;
    case Function::cuEventElapsedTime:
    case Function::cuEventElapsedTime_v2: return FunctionInfo::kReadsDeviceTimes;
    case Function::cuStreamQuery:
    case Function::cuEventQuery: return FunctionInfo::kPolls;
    default: return 0;
  }
}

StatusClass class_of(CUresult code) {
  switch (code) {
    case CUDA_ERROR_NOT_READY: return StatusClass::kNotReady;
    case CUDA_ERROR_OUT_OF_MEMORY: return StatusClass::kOutOfMemory;
    case CUDA_ERROR_INVALID_PTX:
    case CUDA_ERROR_UNSUPPORTED_PTX_VERSION: return StatusClass::kBuildFailed;
    case CUDA_ERROR_NO_DEVICE:
    case CUDA_ERROR_STUB_LIBRARY:
    case CUDA_ERROR_SYSTEM_DRIVER_MISMATCH: return StatusClass::kNoDriver;
    default: return StatusClass::kOther;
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
             .traits = trace::ApiInfo::kPartlyRecorded,
             .name_prefixes = {"cu"},
             .wrappers = {.library_prefixes = {"libcuda"}},
             .statuses = statuses(),
             .no_driver_message = "CUDA found no usable device. Check that nvidia-smi lists one, and that "
                                  "CUDA_VISIBLE_DEVICES does not hide it."});
  for (std::size_t index = 0; index < api::kFunctionCount; ++index) {
    const auto function = static_cast<Function>(index);
    table.add(api::id_of(function), {std::string(api::source_name_of(function)), api::kApiId,
                                     api::operation_of(function), traits_of(function)});
  }
}

}  // namespace backstall::cuda
