// Records kernel launches with their shapes.

#pragma once

#include <array>
#include <cstdint>

#include "backends/cuda/recording/commands.hpp"
#include "base/arguments.hpp"

namespace backstall::cuda::recording {

struct Launch {
  CUfunction kernel = nullptr;  // Or a CUkernel.
  std::array<std::uint32_t, 3> grid{};
  std::array<std::uint32_t, 3> block{};  // Zeros if the call does not tell.
  std::uint32_t shared_bytes = 0;        // Dynamic shared memory.
  bool operator==(const Launch&) const = default;
};

template <class... Arguments>
Launch launch_of(Arguments... arguments) {
  using parameters::nth;
  auto* kernel = parameters::argument<CUfunction>(arguments...);
  if constexpr (parameters::kHas<const CUlaunchConfig*, Arguments...>) {
    const CUlaunchConfig* config = nth<0>(arguments...);
    if (config == nullptr) return {kernel};
    return {kernel,
            {config->gridDimX, config->gridDimY, config->gridDimZ},
            {config->blockDimX, config->blockDimY, config->blockDimZ},
            config->sharedMemBytes};
  } else if constexpr (parameters::kHas<unsigned, Arguments...>) {
    return {kernel,
            {nth<1>(arguments...), nth<2>(arguments...), nth<3>(arguments...)},
            {nth<4>(arguments...), nth<5>(arguments...), nth<6>(arguments...)},
            nth<7>(arguments...)};
  } else {
    // The oldest functions take the size of a block from an earlier call.
    return {kernel};
  }
}

// For a launch that the driver has accepted. It writes the kernel's records if they are new.
Work work_of(Recorder& recorder, runtime::ThreadLog& log, const Launch& launch, CUstream stream);

class LaunchRecord {
 public:
  // Starts the record, so the call must follow at once.
  LaunchRecord(Recorder& recorder, runtime::ThreadLog& log, api::Function function, CUstream stream,
               const Launch& launch) noexcept;
  CUresult finish(CUresult status) noexcept;

 private:
  Recorder& recorder_;
  runtime::ThreadLog& log_;
  CUstream stream_;
  Launch launch_;
  trace::Id variant_ = 0;
  EnqueueRecord record_;
};

}  // namespace backstall::cuda::recording
