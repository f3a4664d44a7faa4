// TEMPORARY

#pragma once

#include "platform/temporary_file.hpp"

namespace backstall::platform {

using SpoolFile = TemporaryFile;

}  // namespace backstall::platform
