#include "backends/opencl/recording/builds.hpp"

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "backends/opencl/api/info.hpp"
#include "runtime/recorder/digests.hpp"

namespace backstall::opencl::recording {

void note_build(const api::Table& driver, runtime::ThreadLog& log, cl_program program,
                api::List<cl_device_id> devices, const char* options, cl_int status) {
  const bool has_log = status == CL_BUILD_PROGRAM_FAILURE || status == CL_COMPILE_PROGRAM_FAILURE ||
                       status == CL_LINK_PROGRAM_FAILURE || status == CL_INVALID_BUILD_OPTIONS;
  // After any other error, the arguments themselves may be bad.
  if (program == nullptr || (status != CL_SUCCESS && !has_log)) return;
  std::vector<cl_device_id> targets(devices.span().begin(), devices.span().end());
  if (targets.empty())
    targets = api::info_list<cl_device_id>(driver.clGetProgramInfo, CL_PROGRAM_DEVICES, program);
  const std::string_view flags = options != nullptr ? options : "";

  std::string build_log;
  for (cl_device_id device : has_log ? std::span(targets) : std::span<cl_device_id>()) {
    build_log += api::info_text(driver.clGetProgramBuildInfo, CL_PROGRAM_BUILD_LOG, program, device);
  }
  const std::string source = api::info_text(driver.clGetProgramInfo, CL_PROGRAM_SOURCE, program);
  trace::Build record{{}, static_cast<std::uint32_t>(source.size()), 0};
  if (!source.empty()) {
    const std::string_view device_bytes(reinterpret_cast<const char*>(targets.data()),
                                        std::span(targets).size_bytes());
    record.fingerprint = runtime::hash_of(source, runtime::hash_of(flags, runtime::hash_of(device_bytes, 0)));
  }
  log.write_texts(record, {flags, build_log});
}

}  // namespace backstall::opencl::recording
