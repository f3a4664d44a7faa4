// Puts the layers of the fixes that the settings turn on into a program's layer stack.

#pragma once

#include "backends/opencl/api/layer.hpp"
#include "backends/opencl/tracking/kernel_arguments_layer.hpp"
#include "runtime/objects/object_table.hpp"

namespace backstall::opencl::fixes {

// Call it once in a process, and push a ReferenceCountingLayer afterwards. The stack must never be destroyed.
void install_fixes(api::LayerStack& stack, runtime::ObjectTable& objects,
                   KernelArgumentsLayer& kernel_arguments);

// Whether a fix that is turned on needs the references to events counted.
bool attach_state_to_events();

}  // namespace backstall::opencl::fixes
