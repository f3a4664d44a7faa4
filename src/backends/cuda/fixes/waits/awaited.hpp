// What a call of the program's waits for.

#pragma once

#include <cstdint>

#include "backends/cuda/api/cuda.hpp"

namespace backstall::cuda::fixes {

struct Awaited {
  enum class Kind : std::uint8_t { kEvent, kStream, kContext };

  Kind kind{};
  CUevent event = nullptr;
  CUstream stream = nullptr;    // As api::stream_of gives it.
  CUcontext context = nullptr;  // Null stands for the thread's current one.
  // After the wait, the call has work of its own that may take long. So its time is not that of the wait.
  bool has_own_work = false;
  // The call also comes after the work in the legacy stream, as a copy in a blocking stream does.
  bool follows_legacy_stream = false;
};

}  // namespace backstall::cuda::fixes
