#include "backends/opencl/gl_sharing/sharing.hpp"

#include <utility>

#include "backends/opencl/gl_sharing/sharing_layer.hpp"
#include "backends/opencl/gl_sharing/wait_predictor.hpp"

namespace backstall::opencl::gl_sharing {

void push_sharing_layer(api::LayerStack& stack, Dependencies dependencies) {
  stack.push<SharingLayer>(std::move(dependencies), open_window_system);
}

void push_wait_observer_layer(api::LayerStack& stack) { stack.push<WaitObserverLayer>(); }

}  // namespace backstall::opencl::gl_sharing
