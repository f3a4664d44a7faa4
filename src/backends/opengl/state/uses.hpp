#pragma once

#include "backends/opengl/state/context.hpp"

namespace backstall::opengl {

// Puts the objects that the call's command reads or writes into `uses`. Those of a dispatch are all that it
// can reach by its bindings. Those of a draw are only what has been bound since the last.
void list_uses(Context& context, const Call& call, std::vector<Object>& uses);

// After the program was linked, changed or deleted.
void forget_program(Context& context, Name program);

// Whether the host needs the results of queued work for this call to return.
bool reads_back(const Bindings& bindings, const Call& call);

}  // namespace backstall::opengl
