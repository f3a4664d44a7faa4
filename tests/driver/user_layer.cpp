// An OpenCL layer such as a user might install. It counts calls to clFinish, and offers extension functions
// that PoCL lacks.

#include <atomic>
#include <cstdio>
#include <cstdlib>

#include "backends/opencl/api/info.hpp"

namespace {

const cl_icd_dispatch* next = nullptr;
cl_icd_dispatch own;
std::atomic<int> finishes{0};

cl_int finish(cl_command_queue queue) {
  ++finishes;
  return next->clFinish(queue);
}

void* allocate(cl_context context, cl_device_id /*device*/, const cl_ulong* /*properties*/, std::size_t size,
               cl_uint alignment, cl_int* error) {
  *error = CL_SUCCESS;
  return next->clSVMAlloc(context, CL_MEM_READ_WRITE, size, alignment);
}

cl_int free_allocation(cl_context context, void* pointer) {
  next->clSVMFree(context, pointer);
  return CL_SUCCESS;
}

// This has as many parameters as the longest draft of a command-buffer function has.
cl_int sum(long a, long b, long c, long d, long e, long f, long g, long h, long i, long j, long k, long l,
           long m, long n, long o, long p) {
  return static_cast<cl_int>(a + b + c + d + e + f + g + h + i + j + k + l + m + n + o + p);
}

void* find_extension(cl_platform_id platform, const char* name) {
  const std::string_view wanted = name;
  if (wanted == "clSharedMemAllocINTEL") return reinterpret_cast<void*>(allocate);
  if (wanted == "clMemFreeINTEL") return reinterpret_cast<void*>(free_allocation);
  if (wanted == "clCommandCopyBufferRectKHR" || wanted == "clUnheardOfEXT")
    return reinterpret_cast<void*>(sum);
  return next->clGetExtensionFunctionAddressForPlatform(platform, name);
}

}  // namespace

extern "C" [[gnu::visibility("default")]] cl_int clGetLayerInfo(cl_uint /*name*/, std::size_t room,
                                                                void* value, std::size_t* size) {
  const cl_uint version = 100;
  return backstall::opencl::api::Reply{room, value, size}.send(std::as_bytes(std::span(&version, 1)));
}

extern "C" [[gnu::visibility("default")]] cl_int clInitLayer(cl_uint entries, const cl_icd_dispatch* target,
                                                             cl_uint* own_entries,
                                                             const cl_icd_dispatch** own_table) {
  next = target;
  own.clFinish = finish;
  own.clGetExtensionFunctionAddressForPlatform = find_extension;
  *own_entries = std::min<cl_uint>(entries, sizeof own / sizeof(void*));
  *own_table = &own;
  std::atexit([] { std::printf("the user's layer saw %d finishes\n", finishes.load()); });
  return CL_SUCCESS;
}
