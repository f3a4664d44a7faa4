// Names the frames of a stack, and tells the user's own code from that of libraries and packages.

#pragma once

#include "model/run.hpp"

namespace backstall::model {

struct NamedFrame {
  // In the order in which they are worth leading with.
  enum class Origin : std::uint8_t {
    kOwnLine,
    kOwnProgram,  // These two have no line numbers.
    kOwnLibrary,
    kPackageOfProgram,  // The package that a script was installed as.
    kPackage,
    kLibrary,
  };
  // "function (file:line)", or the module and the offset where that is all there is.
  std::string text;
  Origin origin = Origin::kLibrary;
  std::size_t depth = 0;  // Its place in the stack, which inlined functions share.
};

// Innermost first, without the wrappers that only pass a call on.
std::vector<NamedFrame> named_frames_of(const Run& run, Index stack);

// The innermost of the frames that come closest to a line which the user can edit.
std::size_t leading_frame(std::span<const NamedFrame> frames);

}  // namespace backstall::model
