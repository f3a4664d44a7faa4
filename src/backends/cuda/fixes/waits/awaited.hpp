// What a call of the program's waits for.

#pragma once

#include <cstdint>

#include "backends/cuda/api/cuda.hpp"
#include "base/time.hpp"

namespace backstall::cuda::fixes {

struct Awaited {
  enum class Kind : std::uint8_t { kEvent, kStream, kContext };

  Kind kind{};
  CUevent event = nullptr;
  CUstream stream = nullptr;    // As api::stream_of gives it.
  CUcontext context = nullptr;  // Null stands for the thread's current one.
  // A generous estimate of what the call itself does after the wait, or 0 if that is too little to matter.
  Nanos own_work = 0;
  // The call also comes after the work in the legacy stream, as a copy in a blocking stream does.
  bool follows_legacy_stream = false;

  // If so, the call's time is not that of the wait.
  [[nodiscard]] bool has_own_work() const { return own_work > 0; }
};

}  // namespace backstall::cuda::fixes
