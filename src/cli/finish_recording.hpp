// What `run` does once the program has ended: it packs the recording, analyses it and prints the report.

#pragma once

#include "cli/launch/destination.hpp"
#include "platform/job.hpp"
#include "trace/manifest.hpp"

namespace backstall::cli {

enum class Analysis { kReported, kFailed, kFoundNoDriver };

// Packs the recording first, as that is quick and all the rest can be done again from it.
Analysis finish_recording(platform::Job& job, Destination& destination, trace::Manifest manifest,
                          std::size_t top);

}  // namespace backstall::cli
