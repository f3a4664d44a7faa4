// A plug-in that uses OpenCL as the process ends.

#include <cstdio>

extern "C" int clGetPlatformIDs(unsigned room, void* platforms, unsigned* count);

namespace {

[[gnu::destructor]] void call_at_the_end() {
  unsigned count = 0;
  std::printf("at the end %d\n", clGetPlatformIDs(0, nullptr, &count));
}

}  // namespace
