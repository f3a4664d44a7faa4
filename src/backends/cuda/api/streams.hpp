// Finds the stream of any call.

#pragma once

#include "backends/cuda/api/cuda.hpp"
#include "backends/cuda/api/functions.hpp"
#include "base/arguments.hpp"

namespace backstall::cuda::api {

using namespace backstall::parameters;

// The result is never 0: the legacy default stream is CU_STREAM_LEGACY. A function that takes no stream works
// on a default one. The two default streams are those of the thread's current context.
template <Function F, class... Arguments>
CUstream stream_of(Arguments... arguments) {
  auto* stream = argument<CUstream>(arguments...);
  if (const auto* config = argument<const CUlaunchConfig*>(arguments...)) stream = config->hStream;
  if (stream != nullptr) return stream;
  constexpr bool kIsPerThread = name_of(F).ends_with("_ptds");
  return kIsPerThread ? CU_STREAM_PER_THREAD : CU_STREAM_LEGACY;
}

}  // namespace backstall::cuda::api
