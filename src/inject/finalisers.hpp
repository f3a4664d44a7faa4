#pragma once

#include <string>

#include "platform/library.hpp"

// At exit the dynamic linker finalises a library after those that link against it. But they link against our
// stand-in, and the linker does not know that this needs the real library. So the real library's finalisers
// run when the stand-in's turn comes, which is when they would have run without us.
namespace backstall::inject {

// For a library that was loaded on behalf of the stand-in whose soname is `name`.
void finalise_with_stand_in(const std::string& name, const platform::Library& real);

// From that stand-in's own finaliser.
void stand_in_ends(const std::string& name);

}  // namespace backstall::inject
