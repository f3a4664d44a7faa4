// TEMPORARY

#pragma once

#include "platform/binaries/program_file.hpp"

namespace backstall::cli {
using platform::kind_of_program;
using platform::ProgramKind;
}  // namespace backstall::cli
