// The base of CUDA's layers, and their stack.

#pragma once

#include "backends/cuda/api/table.hpp"
#include "base/layer.hpp"

namespace backstall::cuda::api {

class Layer : public BasicLayer<Table> {
 public:
  using BasicLayer::BasicLayer;
};

using LayerStack = BasicLayerStack<Table>;

}  // namespace backstall::cuda::api
