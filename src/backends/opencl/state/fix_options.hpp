// What every fix's layer is given besides the state tracker.

#pragma once

#include <functional>

#include "runtime/fix_status.hpp"

namespace backstall::opencl {

struct FixOptions {
  // The user asked for the fix by name, so it acts without measuring whether it pays.
  bool forced = false;
  // A function, as a forked child has a FixStatus of its own.
  std::function<runtime::FixStatus&()> status;
};

}  // namespace backstall::opencl
