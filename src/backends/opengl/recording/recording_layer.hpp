// The layer that records OpenGL's calls, commands, transfers and allocations.

#pragma once

#include "backends/opengl/recording/recording_state.hpp"
#include "backends/opengl/state/layer.hpp"

namespace backstall::opengl::recording {

class RecordingLayer final : public Layer {
 public:
  using Layer::Layer;

  Word handle(Context* context, const Call& call) override;

 private:
  Word record_in_full(const RecordedCall& recorded);
  Word record_time_only(runtime::ThreadLog& log, Context* context, const Call& call);
  int query_build_status(Context* context, const Call& call);
};

}  // namespace backstall::opengl::recording
