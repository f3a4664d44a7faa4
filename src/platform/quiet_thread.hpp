// TEMPORARY

#pragma once

#include "platform/background_thread.hpp"

namespace backstall::platform {

using QuietThread = BackgroundThread;

}  // namespace backstall::platform
