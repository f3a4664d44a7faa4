// The base of OpenCL's layers, and their stack.

#pragma once

#include "backends/opencl/api/table.hpp"
#include "base/layer.hpp"

namespace backstall::opencl::api {

class Layer : public BasicLayer<Table> {
 public:
  using BasicLayer::BasicLayer;
};

using LayerStack = BasicLayerStack<Table>;

}  // namespace backstall::opencl::api
