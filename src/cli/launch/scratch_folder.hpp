// TEMPORARY

#pragma once

#include "platform/output_file.hpp"
#include "platform/temporary_file.hpp"

namespace backstall::cli {

using ScratchFolder = platform::TemporaryFolder;

}  // namespace backstall::cli
