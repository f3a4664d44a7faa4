// Where each version of CPython keeps what a stack walk needs. The offsets are those of a 64-bit build, and
// hold for all releases of a minor version.

#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

namespace backstall::runtime::python {

inline constexpr std::size_t kAbsent = SIZE_MAX;

struct Layout {
  unsigned minor = 0;
  // The size of a code object, which is also where its bytecode begins from 3.11 on.
  std::size_t code_size = 0;
  std::size_t object_header = 16;  // A free-threaded build has a longer one. It ends with the object's type.

  std::size_t thread_frame = 0;
  std::size_t c_frame_current = kAbsent;  // If there is one, `thread_frame` leads to a _PyCFrame.

  std::size_t frame_previous = 0;
  std::size_t frame_code = 0;
  std::size_t frame_instruction = 0;  // In 3.10 an index, and later a pointer.
  std::size_t frame_owner = kAbsent;
  std::size_t frame_bytecode_index = kAbsent;  // Which of the threads' copies of the bytecode it runs.

  std::size_t code_first_line = 0;
  std::size_t code_file = 0;  // The function's name follows it.
  std::size_t code_line_table = 0;

  // These count from the end of the object's header.
  std::size_t ascii_data = 24;
  std::size_t wide_data = 40;
  unsigned kind_shift = 2;  // Of a string's `kind`, in its `state`. `compact` and `ascii` follow it.
};

// Some systems' compilers begin a new word for a bit-field that follows a field of another size.
struct BitsAfterByte {
  unsigned char byte;
  unsigned bits : 3;
};
inline constexpr unsigned kShiftAfterByte = sizeof(BitsAfterByte) > sizeof(unsigned) ? 32 : 8;

// clang-format off
inline constexpr std::array kLayouts{
    Layout{10, 176, 16, 24, kAbsent, 24, 32, 96, kAbsent, kAbsent, 40, 104, 120, 32, 56},
    Layout{11, 184, 16, 56, 8,       48, 32, 56, 69,      kAbsent, 72, 112, 136, 32, 56},
    Layout{12, 192, 16, 56, 0,       8,  0,  56, 70,      kAbsent, 68, 112, 136},
    Layout{13, 200, 16, 72, kAbsent, 8,  0,  56, 70,      kAbsent, 68, 112, 136},
    Layout{13, 216, 32, 72, kAbsent, 8,  0,  56, 70,      kAbsent, 84, 128, 152},
    Layout{14, 208, 16, 72, kAbsent, 8,  0,  56, 74,      kAbsent, 68, 112, 136},
    Layout{14, 232, 32, 72, kAbsent, 8,  0,  56, 78,      72,      84, 128, 152, 24, 40, kShiftAfterByte},
};
// clang-format on

}  // namespace backstall::runtime::python
