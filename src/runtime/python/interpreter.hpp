// Reads the calling thread's Python frames from the interpreter's memory.
//
// It runs none of the interpreter's code that needs the global lock, which an extension often releases around
// a GPU call. That is safe for a thread's own frames: nothing changes them while the thread is in a call, and
// they keep their code objects alive.

#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace backstall::runtime::python {

struct Frame {
  std::string function;
  std::string file;
  int line = 0;
};

// Looks for a known interpreter in this process, unless one has been found. It takes the dynamic linker's
// lock. The functions below find no frames until the interpreter's layout has been checked on a real frame.
void find_interpreter();

// A hash of the calling thread's frames and their positions; 0 if it has none. It takes nanoseconds a frame.
std::uint64_t fingerprint() noexcept;

// Innermost first.
std::vector<Frame> frames();

// Some address in the module that holds the interpreter; 0 if none has been found.
std::uintptr_t interpreter_address();

}  // namespace backstall::runtime::python
