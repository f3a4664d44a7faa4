// How a fix is asked to release the objects that it keeps.

#pragma once

#include <cstdint>
#include <functional>

#include "backends/opencl/api/opencl.hpp"

namespace backstall::opencl {

enum class ReclaimReason : std::uint8_t {
  kFirstUse,           // The driver may be about to allocate an object's memory.
  kOutOfMemory,        // A call failed, and will be tried once more.
  kUnpredictableWork,  // From now on, a wait for queued work might never end.
  kReferencesQueried,  // The program asks for or lowers a count that Backstall's objects would raise.
  kQueueEnds,
  kContextEnds,
};

// A null context means all contexts. Returns whether anything was released.
using ReclaimCallback = std::function<bool(cl_context context, ReclaimReason reason)>;

}  // namespace backstall::opencl
