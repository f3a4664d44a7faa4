// Records how the objects of a graphics API are mapped for CUDA, and unmapped again.

#pragma once

#include "backends/cuda/recording/transfers.hpp"

namespace backstall::cuda::recording {

// `resources` is read only if the call succeeds.
CUresult record_hand_over(Recorder& recorder, runtime::ThreadLog& log, Enqueue enqueue, unsigned count,
                          const CUgraphicsResource* resources, const DriverCall& call);

}  // namespace backstall::cuda::recording
