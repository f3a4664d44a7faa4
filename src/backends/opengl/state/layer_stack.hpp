#pragma once

#include "backends/opengl/state/context.hpp"

// The way of a watched OpenGL call: the recorder, then `waits`, then the driver.
namespace backstall::opengl {

// `context` is the thread's current one, if any.
using Link = Word (*)(Context* context, const Call& call);

// Before the first call. Either may be null.
void set_links(Link recorder, Link fix);
void set_window_system(const WindowSystem& system);
// `handler` runs inside the call with which a share group ends.
void set_group_end_handler(void (*handler)(ShareGroup&));

bool concerns_contexts(Effect effect);

Word enter(const Call& call);
Word below_recorder(Context* context, const Call& call);

}  // namespace backstall::opengl
