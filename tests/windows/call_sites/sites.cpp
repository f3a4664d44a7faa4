// Reads a buffer from several kinds of function, each time with a size of its own. test_call_sites.py
// compiles it in several ways. It includes nothing, so that Clang can compile it as for Microsoft's tools
// without them.

using Size = decltype(sizeof 0);

// NOLINTBEGIN(readability-identifier-naming): these are OpenCL's names.
extern "C" {
int clGetPlatformIDs(unsigned, void**, unsigned*);
int clGetDeviceIDs(void*, Size, unsigned, void**, unsigned*);
void* clCreateContext(void*, unsigned, void**, void*, void*, int*);
void* clCreateCommandQueue(void*, void*, Size, int*);
void* clCreateBuffer(void*, Size, Size, void*, int*);
int clEnqueueReadBuffer(void*, void*, unsigned, Size, Size, void*, unsigned, void*, void*);
}
// NOLINTEND(readability-identifier-naming)

void* queue;
void* buffer;
char host[64];
volatile int failures;

#define READ(size) \
  failures = failures + clEnqueueReadBuffer(queue, buffer, 1, 0, size, host, 0, nullptr, nullptr)

extern "C" [[gnu::noinline]] __declspec(dllexport) void exported() { READ(1); }

namespace {

[[gnu::noinline]] void hidden() { READ(2); }

}  // namespace

namespace image {

template <class Pixel>
struct Filter {
  [[gnu::noinline]] static void apply() { READ(3); }
};

[[gnu::noinline]] void with_lambda() {
  []() __attribute__((noinline)) { READ(5); }
  ();
  failures = failures + 0;
}

}  // namespace image

[[gnu::always_inline]] inline void inner() { READ(4); }

[[gnu::always_inline]] inline void allocate(void* context) {
  buffer = clCreateBuffer(context, 0, sizeof host, nullptr, nullptr);  // allocates
}

[[gnu::always_inline]] inline void set_up() {
  void* platform = nullptr;
  void* device = nullptr;
  clGetPlatformIDs(1, &platform, nullptr);
  clGetDeviceIDs(platform, 0xffffffff, 1, &device, nullptr);
  void* context = clCreateContext(nullptr, 1, &device, nullptr, nullptr, nullptr);
  queue = clCreateCommandQueue(context, device, 0, nullptr);
  allocate(context);  // calls allocate
}

int main() {
  set_up();  // calls set_up
  exported();
  hidden();
  image::Filter<float>::apply();
  inner();
  image::with_lambda();
  return failures;
}
