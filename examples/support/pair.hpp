// Each example is one source file and two programs: NAME-wasteful has the waste, and NAME-improved follows
// the advice.

#pragma once

#include "session.hpp"
#include "stopwatch.hpp"

namespace example {

void wasteful(Session& session);
void improved(Session& session);

}  // namespace example
