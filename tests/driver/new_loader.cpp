// A loader like Khronos's of 2026: it has OpenCL 3.1's function, and refuses calls once it has been
// finalised. With NEWER_THAN_BACKSTALL it has a function of a later version too.

#include <cstddef>

namespace {

constexpr int kInvalidOperation = -59;
bool is_finalised = false;

[[gnu::destructor]] void finalise() { is_finalised = true; }

}  // namespace

#pragma GCC visibility push(default)
extern "C" {

int clGetPlatformIDs(unsigned /*room*/, void* /*platforms*/, unsigned* count) {
  if (count != nullptr) *count = 0;
  return is_finalised ? kInvalidOperation : 0;
}

int clGetKernelSuggestedLocalWorkSize(void* /*queue*/, void* /*kernel*/, unsigned /*dimensions*/,
                                      const std::size_t* /*offset*/, const std::size_t* global,
                                      std::size_t* local) {
  *local = *global / 2;
  return 0;
}

#ifdef NEWER_THAN_BACKSTALL
int clFunctionOfTheFuture() { return 99; }
#endif
}
#pragma GCC visibility pop
