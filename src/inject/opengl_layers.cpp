#include "inject/opengl_layers.hpp"

#include <memory>

#include "backends/opengl/fixes/waits_layer.hpp"
#include "backends/opengl/hooks/hooks.hpp"
#include "backends/opengl/launch/needed.hpp"
#include "backends/opengl/recording/recording_layer.hpp"
#include "backends/opengl/recording/storage.hpp"
#include "runtime/runtime.hpp"
#include "settings/settings.hpp"

namespace backstall::inject {
namespace {

// From the driver up.
opengl::ContextLayer* build_opengl_layers() {
  if (!opengl::launch::is_needed(settings())) return nullptr;
  const bool records = settings().records();
  auto stack = std::make_unique<opengl::LayerStack>();
  if (settings().enabled(Fix::kWaits)) stack->push<opengl::fixes::WaitsLayer>(settings().forced(Fix::kWaits));
  auto& contexts = stack->push<opengl::ContextLayer>(records ? opengl::recording::note_group_end : nullptr);
  if (records) stack->push<opengl::recording::RecordingLayer>();
  opengl::set_hooked_stack(*stack.release());
  return &contexts;
}

}  // namespace

opengl::ContextLayer* attach_opengl() noexcept {
  opengl::ContextLayer* contexts = nullptr;
  runtime::catch_all([&] {
    static opengl::ContextLayer* const kContexts = build_opengl_layers();
    contexts = kContexts;
  });
  return contexts;
}

}  // namespace backstall::inject
