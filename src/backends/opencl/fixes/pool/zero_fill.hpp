#pragma once

#include "backends/opencl/fixes/pool/free_list.hpp"

// The fill has ended before the program gets the object, as a queued one could land after commands that the
// program gives in a way that we do not see. It goes into a queue of our own, so it holds up none of theirs.
namespace backstall::opencl::fixes {

// No command may be using the object. False if the fill failed, or has not ended within a second. In that
// case the object keeps it as its `unfinished_fill`.
bool zero(PooledObject& shelved);

bool drop_zeroing_queue(cl_context context);

}  // namespace backstall::opencl::fixes
