// The OpenCL C macros that are put in front of a program's source. They turn each use of a channel into tries
// of its non-blocking form, and report each try to the host as a Message.

#pragma once

#include <string_view>

namespace backstall::opencl::fpga {

// The emulator runs kernels in this process and links them against libc. OpenCL C has no function pointers,
// so a kernel calls the counters by passing their address to lfind as the comparison function. Nor can it
// cast a channel, so it gets a channel's address by passing the channel to imaxabs, which returns it
// unchanged.
inline constexpr std::string_view kPrelude = R"(
ulong __backstall_call(__private ulong*, __private ulong*, __private ulong*, ulong, ulong) __asm("lfind");
#define __backstall_tell(event) ({ \
  ulong __backstall_one = 1; \
  __backstall_message[0] = event; \
  __backstall_call(__backstall_message, __backstall_message, &__backstall_one, 1, BACKSTALL_COUNTERS); \
  __backstall_message[1]; })
#define __backstall_mark(event, count, i, j, k) do { \
  ulong __backstall_message[15] = {0, 0, BACKSTALL_BUILD, (ulong)__func__, count, i, j, k}; \
  (void)__backstall_tell(event); } while (0)
#define __backstall_enter0 __backstall_mark(0, 0, 0, 0, 0)
#define __backstall_enter1 __backstall_mark(0, 1, get_compute_id(0), 0, 0)
#define __backstall_enter2 __backstall_mark(0, 2, get_compute_id(0), get_compute_id(1), 0)
#define __backstall_enter3 __backstall_mark(0, 3, get_compute_id(0), get_compute_id(1), get_compute_id(2))
#define __backstall_leave __backstall_mark(1, 0, 0, 0, 0)

#define __backstall_begin(c, words, count, i, j, k, l, access) \
  ulong __attribute__((overloadable)) __backstall_address(__typeof__(({ c; }))) __asm("imaxabs"); \
  ulong __backstall_message[15] = {0, 0, BACKSTALL_BUILD, (ulong)__func__, count, i, j, k, l, (ulong)words, \
                                   (ulong)__FILE__, __LINE__, access, sizeof(__backstall_item)}; \
  const bool __backstall_counts = __backstall_tell(2) != 0; \
  if (__backstall_counts) __backstall_message[14] = __backstall_address(c); \
  bool __backstall_moved = false
#define __backstall_tried (void)__backstall_tell(__backstall_moved ? 3 : 4)

#define __backstall_read(self, c, words, count, i, j, k, l, ...) ({ \
  typedef __typeof__(self(c)) __backstall_item; \
  __backstall_begin(c, words, count, i, j, k, l, 2); \
  __backstall_item __backstall_value; \
  if (!__backstall_counts) __backstall_value = self(c); \
  while (__backstall_counts && !__backstall_moved) { \
    __backstall_value = read_channel_nb_intel(__backstall_plain, c, &__backstall_moved); \
    __backstall_tried; \
  } \
  __backstall_value; })
#define __backstall_read_nb(self, c, words, count, i, j, k, l, ...) ({ \
  typedef __typeof__(read_channel_intel(__backstall_plain, c)) __backstall_item; \
  __backstall_begin(c, words, count, i, j, k, l, 0); \
  __backstall_item __backstall_value = self(c, &__backstall_moved); \
  if (__backstall_counts) __backstall_tried; \
  *(__VA_ARGS__) = __backstall_moved; \
  __backstall_value; })
#define __backstall_write(self, c, words, count, i, j, k, l, ...) ({ \
  typedef __typeof__(read_channel_intel(__backstall_plain, c)) __backstall_item; \
  __backstall_item __backstall_value = (__VA_ARGS__); \
  __backstall_begin(c, words, count, i, j, k, l, 3); \
  if (!__backstall_counts) self(c, __backstall_value); \
  while (__backstall_counts && !__backstall_moved) { \
    __backstall_moved = write_channel_nb_intel(__backstall_plain, c, __backstall_value); \
    __backstall_tried; \
  } })
#define __backstall_write_nb(self, c, words, count, i, j, k, l, ...) ({ \
  typedef __typeof__(read_channel_intel(__backstall_plain, c)) __backstall_item; \
  __backstall_item __backstall_value = (__VA_ARGS__); \
  __backstall_begin(c, words, count, i, j, k, l, 1); \
  __backstall_moved = self(c, __backstall_value); \
  if (__backstall_counts) __backstall_tried; \
  __backstall_moved; })

// A use takes one of these forms, which its first argument picks by expanding to two.
#define __backstall_plain ~, __backstall_as_it_is
#define __backstall_at1 ~, __backstall_with1
#define __backstall_at2 ~, __backstall_with2
#define __backstall_at3 ~, __backstall_with3
#define __backstall_at4 ~, __backstall_with4
#define __backstall_as_it_is(use, self, m, n, ...) self(__VA_ARGS__)
#define __backstall_with0(use, self, c, ...) use(self, c, #c, 0, 0, 0, 0, 0, __VA_ARGS__)
#define __backstall_with1(use, self, m, n, c, i, ...) ({ \
  const long __backstall_i = i; \
  use(self, c[__backstall_i], #c, 1, __backstall_i, 0, 0, 0, __VA_ARGS__); })
#define __backstall_with2(use, self, m, n, c, i, j, ...) ({ \
  const long __backstall_i = i, __backstall_j = j; \
  use(self, c[__backstall_i][__backstall_j], #c, 2, __backstall_i, __backstall_j, 0, 0, __VA_ARGS__); })
#define __backstall_with3(use, self, m, n, c, i, j, k, ...) ({ \
  const long __backstall_i = i, __backstall_j = j, __backstall_k = k; \
  use(self, c[__backstall_i][__backstall_j][__backstall_k], #c, 3, __backstall_i, __backstall_j, \
      __backstall_k, 0, __VA_ARGS__); })
#define __backstall_with4(use, self, m, n, c, i, j, k, l, ...) ({ \
  const long __backstall_i = i, __backstall_j = j, __backstall_k = k, __backstall_l = l; \
  use(self, c[__backstall_i][__backstall_j][__backstall_k][__backstall_l], #c, 4, __backstall_i, \
      __backstall_j, __backstall_k, __backstall_l, __VA_ARGS__); })
#define __backstall_second(first, second, ...) second
#define __backstall_form(...) __backstall_second(__VA_ARGS__, __backstall_with0, ~)

// Within its own macro a name is the built-in function, so each is handed on as `self`.
#define read_channel_intel(c, ...) \
  __backstall_form(c)(__backstall_read, read_channel_intel, c, __VA_ARGS__)
#define read_channel_nb_intel(c, ...) \
  __backstall_form(c)(__backstall_read_nb, read_channel_nb_intel, c, __VA_ARGS__)
#define write_channel_intel(c, ...) \
  __backstall_form(c)(__backstall_write, write_channel_intel, c, __VA_ARGS__)
#define write_channel_nb_intel(c, ...) \
  __backstall_form(c)(__backstall_write_nb, write_channel_nb_intel, c, __VA_ARGS__)
)";

}  // namespace backstall::opencl::fpga
