#pragma once

#include "backends/opengl/recording/recording_state.hpp"
#include "runtime/recorder/call_record.hpp"

namespace backstall::opengl::recording {

// The command that a call gives its context, if it gives one.
class GlCommand {
 public:
  // Before the call. Decides whether to time the command.
  GlCommand(const GlScene& scene, Nanos now);

  [[nodiscard]] static bool is_made_by(const opengl::Bindings& bindings, const opengl::Call& call);
  // Straight after the call.
  void end_timing(const runtime::CallRecord& call);
  // Once the call's new storage has been noted.
  void write(runtime::CallRecord& call, opengl::Word result);

 private:
  void list_links(GroupBook& group, opengl::Word result);

  const GlScene& scene_;
  trace::Command record_{};
  runtime::CommandHistory* history_ = nullptr;
  bool on_host_;
};

}  // namespace backstall::opengl::recording
