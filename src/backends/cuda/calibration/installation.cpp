#include "backends/cuda/calibration/installation.hpp"

#include <filesystem>
#include <map>
#include <sstream>

#include "backends/cuda/device/identity.hpp"
#include "platform/environment.hpp"
#include "platform/library.hpp"

namespace backstall::cuda::calibration {
namespace {

// It is followed by a line each for the library, the version and the problem, and two for each device.
constexpr std::string_view kSurveyLabel = "cuda-survey:\n";

std::string why_no_device() {
  const std::optional visible = platform::find_environment_variable("CUDA_VISIBLE_DEVICES");
  return visible ? "the driver finds no GPU, and CUDA_VISIBLE_DEVICES is \"" + *visible + "\""
                 : "the driver finds no GPU; see whether nvidia-smi does, and start a container with --gpus";
}

std::string why_no_start(CUresult status) {
  switch (status) {
    case CUDA_ERROR_NO_DEVICE: return why_no_device();
    case CUDA_ERROR_STUB_LIBRARY:
      return "this library is the toolkit's stub; take its folder out of LD_LIBRARY_PATH";
    case CUDA_ERROR_SYSTEM_DRIVER_MISMATCH:
      return "this library and the kernel's module are of different versions; after an update, reboot";
    case CUDA_ERROR_COMPAT_NOT_SUPPORTED_ON_DEVICE:
      return "this is a forward-compatibility library, which this GPU cannot use; use the driver's own";
    case CUDA_ERROR_SYSTEM_NOT_READY:
      return "the system is not ready; with NVSwitch, start nvidia-fabricmanager";
    default: return "see whether nvidia-smi works, and whether the module nvidia-uvm is loaded";
  }
}

// The file that the links lead to has the driver's own version in its name.
std::string file_of(const platform::Library& library) {
  const std::string path = platform::library_containing(library.address());
  std::error_code error;
  const std::filesystem::path file = std::filesystem::canonical(path, error);
  return error ? path : file.string();
}

}  // namespace

std::string status_name(CUresult status) {
  static const std::map<int, const char*> kNames{
#define CUDA_ERROR(name, code) {code, "CUDA_ERROR_" #name},
#include "backends/cuda/api/errors.def"
  };
  return kNames.contains(status) ? kNames.at(status) : "status " + std::to_string(status);
}

Installation::Installation() {
  const platform::Library library = platform::Library::load(api::kDriverName);
  if (!library) {
    survey.problem = std::string(api::kDriverName) + " cannot be loaded; it comes with NVIDIA's driver";
    return;
  }
  survey.library = file_of(library);
  driver = api::table_of(library);
  if (int version = 0; driver.cuDriverGetVersion(&version) == CUDA_SUCCESS && version > 0)
    survey.version = std::to_string(version / 1000) + "." + std::to_string(version % 1000 / 10);
  if (const CUresult status = driver.cuInit(0); status != CUDA_SUCCESS) {
    survey.problem = "cuInit failed with " + status_name(status) + ": " + why_no_start(status);
    return;
  }
  int count = 0;
  driver.cuDeviceGetCount(&count);
  for (int ordinal = 0; ordinal < count; ++ordinal) {
    CUdevice handle = 0;
    if (driver.cuDeviceGet(&handle, ordinal) != CUDA_SUCCESS) continue;
    const device::Identity identity = device::identify(driver, handle);
    devices.push_back(handle);
    survey.devices.push_back({identity.name, identity.key});
  }
  if (devices.empty()) survey.problem = why_no_device();
}

std::string to_text(const Survey& survey) {
  std::string text =
      std::string(kSurveyLabel) + survey.library + '\n' + survey.version + '\n' + survey.problem + '\n';
  for (const Survey::Device& device : survey.devices) text += device.name + '\n' + device.key + '\n';
  return text;
}

// The text may start with what the driver printed.
std::optional<Survey> parse_survey(const std::string& text) {
  const std::size_t start = text.rfind(kSurveyLabel);
  if (start == std::string::npos) return std::nullopt;
  std::istringstream lines(text.substr(start + kSurveyLabel.size()));
  Survey survey;
  for (std::string* field : {&survey.library, &survey.version, &survey.problem}) std::getline(lines, *field);
  for (Survey::Device device; std::getline(lines, device.name) && std::getline(lines, device.key);)
    survey.devices.push_back(device);
  return survey;
}

}  // namespace backstall::cuda::calibration
