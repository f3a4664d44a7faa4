// The OpenCL C macros through which a Pipeline's kernels find their rows.

#include "library/pipeline/definition.hpp"

namespace backstall {

// The strip is (width, height, first row, row after the last). A plane's view is (where its page 0 would be
// in the table, the shift from row to page, the bytes of a row, unused). launcher.cpp sets both.
const char* kernel_prelude() noexcept {
  return R"(
#define BACKSTALL_STRIP global const uint* restrict backstall_pages, const int4 backstall_strip
#define BACKSTALL_INPUT(type, name) global const type* restrict name##_bank, const int4 name##_view
#define BACKSTALL_OUTPUT(type, name) global type* restrict name##_bank, const int4 name##_view
#define BACKSTALL_WIDTH (backstall_strip.x)
#define BACKSTALL_HEIGHT (backstall_strip.y)
#define BACKSTALL_INSIDE(column, row) ((column) < backstall_strip.x && (row) < backstall_strip.w)
#define BACKSTALL_ROW(name, row) \
  ((__typeof__(name##_bank + 0))((global char*)name##_bank + \
      backstall_row_offset(backstall_pages, name##_view, clamp((int)(row), 0, BACKSTALL_HEIGHT - 1))))

size_t backstall_row_offset(global const uint* restrict pages, int4 view, int row) {
  return (size_t)pages[view.x + (row >> view.y)] * 128 + (size_t)(uint)(row & ((1 << view.y) - 1)) * (uint)view.z;
}
#line 1
)";
}

}  // namespace backstall
