// The layer that records the calls for memory, copies, fills, modules and the objects of a graphics API.

#pragma once

#include "backends/cuda/api/copy.hpp"
#include "backends/cuda/api/layer.hpp"
#include "backends/cuda/recording/recorder.hpp"

namespace backstall::cuda::recording {

constexpr bool is_module_call(api::Function function) {
  const std::string_view name = api::name_of(function);
  return name.starts_with("cuModule") || name.starts_with("cuLibrary") || name.starts_with("cuLink") ||
         function == api::Function::cuKernelGetFunction;
}

// The functions that these layers record. The layer below them records all others.
constexpr bool is_memory_or_module_call(api::Function function) {
  const std::string_view name = api::name_of(function);
  return is_module_call(function) || name.starts_with("cuMem") || name.starts_with("cuArray") ||
         name.starts_with("cuMipmapped") || name.starts_with("cuGraphics") ||
         (name.starts_with("cuIpc") && name.find("Mem") != std::string_view::npos);
}

// Push them right after the layer that records the other calls. `recorder` must outlive them.
void push_memory_layer(api::LayerStack& stack, Recorder& recorder);
void push_module_layer(api::LayerStack& stack, Recorder& recorder);

}  // namespace backstall::cuda::recording
