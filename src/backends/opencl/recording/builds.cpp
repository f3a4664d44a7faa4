#include "backends/opencl/recording/builds.hpp"

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "backends/opencl/api/info.hpp"
#include "runtime/recorder/digests.hpp"
#include "runtime/recorder/source_hashes.hpp"

namespace backstall::opencl::recording {
namespace {

bool has_option(std::string_view options, std::string_view start) {
  for (std::size_t at = options.find(start); at != std::string_view::npos; at = options.find(start, at + 1)) {
    if (at == 0 || options[at - 1] <= ' ') return true;
  }
  return false;
}

// Equal devices can share a binary, so a device counts by its name and its driver, and not by its handle.
std::uint64_t hash_of_devices(const api::Table& driver, std::span<const cl_device_id> devices) {
  std::uint64_t hash = 0;
  for (cl_device_id device : devices) {
    for (const cl_device_info name : {CL_DEVICE_NAME, CL_DRIVER_VERSION})
      hash = runtime::hash_of(api::info_text(driver.clGetDeviceInfo, name, device), hash);
  }
  return hash;
}

}  // namespace

void note_build(Recorder& recorder, runtime::ThreadLog& log, cl_program program,
                api::List<cl_device_id> devices, const char* options, cl_int status) {
  const api::Table& driver = recorder.driver;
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
  trace::Source details{.id = log.process.new_id()};
  if (has_option(flags, "-cl-opt-disable") || has_option(flags, "-O0"))
    details.flags = trace::Source::kUnoptimised;
  if (!source.empty()) {
    const runtime::SourceHashes text = runtime::hash_source(source);
    const runtime::SourceHashes whole = runtime::hash_source(flags, text);
    const std::uint64_t for_devices = hash_of_devices(driver, targets);
    record.fingerprint = whole.exact + for_devices;
    details.text = text.exact;
    details.skeleton = whole.skeleton + for_devices;
  }
  {
    const auto objects = recorder.objects.lock();
    details.program = objects.id_of(program);
    if (auto* state = objects.find<RecordedProgram>(program)) {
      state->build = details.id;
      state->allows_uneven_groups = (has_option(flags, "-cl-std=CL2") || has_option(flags, "-cl-std=CL3")) &&
                                    !has_option(flags, "-cl-uniform-work-group-size");
    }
  }
  log.write_texts(record, {flags, build_log});
  log.write(details);
}

}  // namespace backstall::opencl::recording
