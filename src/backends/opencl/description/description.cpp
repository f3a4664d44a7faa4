#include "backends/opencl/description/description.hpp"

#include "backends/opencl/api/functions.hpp"
#include "backends/opencl/api/opencl.hpp"

namespace backstall::opencl {
namespace {

using api::Function;
using trace::FunctionInfo;
using trace::StatusClass;

std::uint32_t traits_of(Function function) {
  switch (function) {
    case Function::clEnqueueAcquireGLObjects: return FunctionInfo::kAcquiresShared;
    case Function::clEnqueueReleaseGLObjects: return FunctionInfo::kReleasesShared;
    case Function::clEnqueueUnmapMemObject: return FunctionInfo::kUnmaps;
    case Function::clEnqueueCommandBufferKHR: return FunctionInfo::kHidesUses;
    case Function::clEnqueueNativeKernel: return FunctionInfo::kRunsOnHost;
    case Function::clGetEventProfilingInfo: return FunctionInfo::kReadsDeviceTimes;
    case Function::clGetPlatformIDs: return FunctionInfo::kFindsDrivers;
    case Function::clReleaseMemObject: return FunctionInfo::kDropsReference;
    case Function::clFlush: return FunctionInfo::kFlushes;
    case Function::clGetEventInfo: return FunctionInfo::kPolls;
    case Function::clSetMemObjectDestructorCallback: return FunctionInfo::kSetsDestructor;
    case Function::clGetProgramInfo: return FunctionInfo::kReadsBinary | FunctionInfo::kMayCompile;
    case Function::clCreateProgramWithBinary:
    case Function::clCreateProgramWithIL:
    case Function::clCreateProgramWithILKHR:
    case Function::clGetProgramBuildInfo:
    case Function::clGetKernelWorkGroupInfo: return FunctionInfo::kMayCompile;
    case Function::clCreateKernel:
    case Function::clCreateKernelsInProgram: return FunctionInfo::kFailureMatters | FunctionInfo::kMayCompile;
    // Programs call clCreateContextFromType to find out whether there is such a device, so it is not here.
    case Function::clCreateContext:
    case Function::clCreateCommandQueue:
    case Function::clCreateCommandQueueWithProperties:
    case Function::clCreateCommandQueueWithPropertiesKHR: return FunctionInfo::kFailureMatters;
    default: return 0;
  }
}

// OpenCL's names are regular enough to tell what a function is for.
std::uint32_t purpose_of(Function function) {
  const std::string_view name = api::name_of(function);
  const auto has = [&](std::string_view part) { return name.find(part) != std::string_view::npos; };
  if (trace::enqueues(api::operation_of(function))) return 0;
  if (name.starts_with("clGet"))
    return api::operation_of(function) == trace::Operation::kQuick ? std::uint32_t{FunctionInfo::kQueries}
                                                                   : 0;
  if (name.starts_with("clSetKernel") || has("Command") != has("CommandQueue") || has("EventStatus") ||
      has("EventCallback"))
    return FunctionInfo::kPreparesLaunch;
  if (name.starts_with("clRelease") && (has("Context") || has("Queue") || has("Program") || has("Kernel")))
    return FunctionInfo::kSetsUp;
  const bool manages =
      name.starts_with("clRetain") || name.starts_with("clRelease") || has("Sampler") || has("UserEvent");
  return manages ? std::uint32_t{FunctionInfo::kManagesLifetime} : 0;
}

StatusClass class_of(cl_int code) {
  switch (code) {
    // NVIDIA's drivers report a lack of memory as a lack of resources.
    case CL_OUT_OF_RESOURCES:
    case CL_MEM_OBJECT_ALLOCATION_FAILURE:
    case CL_INVALID_BUFFER_SIZE: return StatusClass::kOutOfMemory;
    case CL_BUILD_PROGRAM_FAILURE:
    case CL_COMPILE_PROGRAM_FAILURE:
    case CL_LINK_PROGRAM_FAILURE: return StatusClass::kBuildFailed;
    case CL_PLATFORM_NOT_FOUND_KHR: return StatusClass::kNoDriver;
    default: return StatusClass::kOther;
  }
}

std::vector<trace::Status> statuses() {
  std::vector<trace::Status> all{{CL_QUEUED, StatusClass::kNotReady, "CL_QUEUED"},
                                 {CL_SUBMITTED, StatusClass::kNotReady, "CL_SUBMITTED"},
                                 {CL_RUNNING, StatusClass::kNotReady, "CL_RUNNING"}};
  for (cl_int code = -1; code >= CL_PLATFORM_NOT_FOUND_KHR; --code) {
    if (const std::string_view name = api::error_name(code); !name.empty())
      all.push_back({code, class_of(code), std::string(name)});
  }
  return all;
}

}  // namespace

void describe_api(trace::FunctionTable& table) {
  table.add({.id = api::kApiId,
             .name = "OpenCL",
             .queue_label = "CL queue",
             .name_prefixes = {"clEnqueue", "cl"},
             .wrappers = {.files = {"opencl.hpp", "cl2.hpp", "cl.hpp"},
                          .function_prefixes = {"cl::", "boost::compute::"},
                          .library_prefixes = {"libOpenCL"}},
             .statuses = statuses(),
             .no_driver_message = no_driver_message()});
  for (std::size_t index = 0; index < api::kFunctionCount; ++index) {
    const auto function = static_cast<Function>(index);
    table.add(api::id_of(function),
              {std::string(api::name_of(function)), api::kApiId, api::operation_of(function),
               traits_of(function) | purpose_of(function)});
  }
}

}  // namespace backstall::opencl
