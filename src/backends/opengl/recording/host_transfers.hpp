#pragma once

#include "backends/opengl/recording/recording_state.hpp"

namespace backstall::opengl::recording {

// Whether the call moves bytes between the host's memory and an object, or maps one.
bool touches_host_memory(const opengl::Bindings& bindings, const opengl::Call& call);

// After such a call, and its command's record.
void note_host_transfer(const GlScene& scene, trace::Id command, opengl::Word result);

}  // namespace backstall::opengl::recording
