// Which objects a call's command uses, and whether the call has to wait for the device.

#pragma once

#include <vector>

#include "backends/opengl/state/context.hpp"

namespace backstall::opengl {

// Puts the objects that the call's command reads or writes into `uses`. For a dispatch, these are all
// that it can reach through its bindings. For a draw, they are only those bound since the previous draw.
void list_uses(Context& context, const Call& call, std::vector<Object>& uses);

// Drops what is cached about a program object. Call it after that is linked, changed or deleted.
void forget_program(Context& context, Name program);

// Whether the host needs the results of queued work for this call to return.
bool reads_back(const Bindings& bindings, const Call& call);

}  // namespace backstall::opengl
