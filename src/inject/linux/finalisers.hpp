// Runs a real library's finalisers at the point of exit where they would have run without Backstall.
//
// The dynamic linker finalises a library after those that depend on it. But those now depend on the shim, and
// the linker does not know that the shim needs the real library. So the real library's finalisers are taken
// from the linker, and run when the shim is finalised.

#pragma once

#include <string>

#include "platform/library.hpp"

namespace backstall::inject {

// For a library that was loaded on behalf of the shim whose soname is `name`.
void finalise_with_shim(const std::string& name, const platform::Library& real);

// That shim's own finaliser calls this.
void shim_ends(const std::string& name);

}  // namespace backstall::inject
