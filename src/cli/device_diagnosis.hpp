// What `doctor` says about one device, as text and as JSON.

#pragma once

#include <string>

#include "cli/measurement.hpp"
#include "text/json/json_writer.hpp"
#include "text/screen.hpp"

namespace backstall::cli {

struct DeviceDiagnosis {
  std::string name;
  std::string platform;
  std::string driver_version;
  bool is_gpu = false;
  MeasuredDevice measured;
  opencl::calibration::MeasuredSharing sharing;  // Only for OpenCL.
  MeasuredDevice staged;                         // Only for CUDA.
};

void write_diagnosis(const DeviceDiagnosis& device, Screen& screen);
JsonObject diagnosis_json(const DeviceDiagnosis& device);

}  // namespace backstall::cli
