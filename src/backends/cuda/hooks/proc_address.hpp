// Answers cuGetProcAddress, through which CUDA's runtime finds every function.
//
// The driver chooses among a function's forms by the version and the flags that it is given. So Backstall
// asks it first, and replaces the answer only if that is the address of an export for which it has a hook.

#pragma once

#include <string_view>

namespace backstall::cuda {

// Call both before the program can call the driver.
// For either form of cuGetProcAddress, it notes the driver's function and returns the hook; otherwise null.
void* proc_address_hook(std::string_view exported_name, void* real);
void replace_proc_address(void* real, void* replacement);

}  // namespace backstall::cuda
