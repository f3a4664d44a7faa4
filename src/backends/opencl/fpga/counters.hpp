// Turns the messages from kernels into counts for each stage and each end of a channel. The counts are
// updated in place in the recording, so nothing is lost if the program hangs or is killed.

#pragma once

#include <string>
#include <string_view>

namespace backstall::opencl::fpga {

// Kernels call this with a Message, on the emulator's threads. It has the signature of lfind's comparison
// function; prelude.hpp says why.
int handle_message(const void* message, const void* unused);

// `names` is separated by semicolons. The names tell a kernel from the functions that it calls.
void add_kernel_names(std::string_view names);

// Records a note for the report, once for each text. An empty note says only that counting was on.
void record_note(const std::string& text);

}  // namespace backstall::opencl::fpga
