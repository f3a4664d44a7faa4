#pragma once

#include <string>
#include <string_view>

// Counts what kernels tell of their channels, straight into the recording: a killed or hung program loses
// nothing.
namespace backstall::opencl::fpga {

// Kernels call it with a Message, on the emulator's threads. It has the form of lfind's comparison.
int handle_message(const void* message, const void* unused);

// `names` are separated by semicolons. They tell kernels from the functions that those call.
void add_kernel_names(std::string_view names);

// For the report, once. An empty one only says that channels were asked for.
void record_note(const std::string& text);

}  // namespace backstall::opencl::fpga
