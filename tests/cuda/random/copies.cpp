// A random program's copies and fills, in every form.

#include <algorithm>
#include <mutex>

#include "worker.hpp"

// Calls the form of a function that the route asks for.
#define BY_ROUTE(route, name, async_name, ...)                            \
  ((route).form == kLegacy      ? name(__VA_ARGS__)                       \
   : (route).form == kPerThread ? name##_ptds(__VA_ARGS__)                \
   : (route).form == kAsync     ? async_name(__VA_ARGS__, (route).stream) \
                                : async_name##_ptsz(__VA_ARGS__, nullptr))

namespace scenario {
namespace {

CUdeviceptr address_of(std::span<const char> bytes) { return reinterpret_cast<CUdeviceptr>(bytes.data()); }

}  // namespace

RandomWorker::Route RandomWorker::any_route() {
  const auto form = std::array{kLegacy, kPerThread, kAsync, kAsync, kAsyncPerThread}.at(below(5));
  return {form, form == kLegacy ? nullptr : form == kAsync ? any_stream() : CU_STREAM_PER_THREAD};
}

std::vector<char> RandomWorker::random_bytes(std::size_t size) {
  static const std::vector<char> kSupply = pattern(2 * kSizes.back());
  const auto start = kSupply.begin() + static_cast<std::ptrdiff_t>(below(kSupply.size() - size));
  return {start, start + static_cast<std::ptrdiff_t>(size)};
}

// A copy between pageable and device memory is done with the pageable memory when it returns. For other
// memory only the synchronous forms promise that.
void RandomWorker::finish_unless_documented(const Object& object, const Route& route) {
  if (object.is_on_device() || !route.is_async()) return;
  const std::shared_lock shared(program_.capture_lock);
  observe(cuStreamSynchronize(route.stream));
}

void RandomWorker::fill(Object& object) {
  const Route route = any_route();
  if (!route.is_async() && !object.is_on_device()) open_gate();
  order(object, route.stream);
  const CUdeviceptr address = object.memory.address();
  const std::size_t size = object.memory.size();
  const std::size_t count = 1 + below(size / 4);
  const auto value = static_cast<unsigned>(random_());
  switch (below(3)) {
    case 0: return observe(BY_ROUTE(route, cuMemsetD8_v2, cuMemsetD8Async, address + 1, value, count));
    case 1: return observe(BY_ROUTE(route, cuMemsetD32_v2, cuMemsetD32Async, address, value, count));
    default:
      observe(BY_ROUTE(route, cuMemsetD2D16_v2, cuMemsetD2D16Async, address, 1024, value, 100, size / 1024));
  }
}

void RandomWorker::copy(Object& object) {
  Object& from = other_than(object);
  const Route route = any_route();
  const bool is_on_device = object.is_on_device() && from.is_on_device();
  const bool is_pinned_transfer =
      (object.is_on_device() && from.is_on_host()) || (object.is_on_host() && from.is_on_device());
  if (!is_on_device && !(is_pinned_transfer && route.is_async())) open_gate();
  order(object, route.stream);
  order(from, route.stream);
  const std::size_t size = std::min(object.memory.size(), from.memory.size()) - below(1000);
  const CUdeviceptr to = object.memory.address();
  if (below(2) == 0 || !(is_on_device || is_pinned_transfer)) {
    observe(BY_ROUTE(route, cuMemcpy, cuMemcpyAsync, to, from.memory.address(), size));
  } else if (is_on_device) {
    observe(BY_ROUTE(route, cuMemcpyDtoD_v2, cuMemcpyDtoDAsync_v2, to, from.memory.address(), size));
  } else if (from.is_on_host()) {
    observe(BY_ROUTE(route, cuMemcpyHtoD_v2, cuMemcpyHtoDAsync_v2, to, from.memory.data(), size));
  } else {
    observe(BY_ROUTE(route, cuMemcpyDtoH_v2, cuMemcpyDtoHAsync_v2, object.memory.data(),
                     from.memory.address(), size));
  }
  if (object.is_on_host() && !route.is_async()) observe(object.memory.bytes());
}

void RandomWorker::upload(Object& object) {
  open_gate();
  const Route route = any_route();
  order(object, route.stream);
  const std::size_t offset = below(object.memory.size() / 16);
  std::vector<char> host = random_bytes(object.memory.size() - offset);
  const CUdeviceptr to = object.memory.address() + offset;
  observe(below(2) == 0 && !object.is_on_host()
              ? BY_ROUTE(route, cuMemcpyHtoD_v2, cuMemcpyHtoDAsync_v2, to, host.data(), host.size())
              : BY_ROUTE(route, cuMemcpy, cuMemcpyAsync, to, address_of(host), host.size()));
  finish_unless_documented(object, route);
  std::ranges::fill(host, 0);
  observe(host);
}

void RandomWorker::download(Object& object) {
  open_gate();
  const Route route = any_route();
  order(object, route.stream);
  const std::size_t offset = below(object.memory.size() / 16);
  // The bytes around the range must stay.
  std::vector<char> host = random_bytes(object.memory.size() + 64);
  const std::span<char> range = std::span(host).subspan(below(64), object.memory.size() - offset);
  const CUdeviceptr from = object.memory.address() + offset;
  observe(below(2) == 0 && !object.is_on_host()
              ? BY_ROUTE(route, cuMemcpyDtoH_v2, cuMemcpyDtoHAsync_v2, range.data(), from, range.size())
              : BY_ROUTE(route, cuMemcpy, cuMemcpyAsync, address_of(range), from, range.size()));
  finish_unless_documented(object, route);
  observe(host);
}

void RandomWorker::rectangle(Object& object) {
  open_gate();
  const Route route = any_route();
  order(object, route.stream);
  const bool is_flat = below(2) == 0;
  const bool uploads = below(2) == 0;
  const std::size_t pitch = 512 << below(3);
  const std::size_t host_pitch = pitch + below(2) * below(100);
  const std::size_t depth = is_flat ? 1 : 2;
  const std::size_t rows = object.memory.size() / pitch / depth;
  std::vector<char> host = random_bytes(host_pitch * rows * depth);
  const auto describe = [&](auto copy) {
    copy.srcXInBytes = below(2) * below(32);
    copy.dstXInBytes = below(2) * below(32);
    copy.srcY = below(2);
    copy.WidthInBytes = pitch - std::max(copy.srcXInBytes, copy.dstXInBytes);
    copy.Height = rows - 1;
    (uploads ? copy.srcMemoryType : copy.dstMemoryType) = CU_MEMORYTYPE_HOST;
    (uploads ? copy.dstMemoryType : copy.srcMemoryType) =
        object.is_on_device() && below(2) == 0 ? CU_MEMORYTYPE_DEVICE : CU_MEMORYTYPE_UNIFIED;
    (uploads ? copy.srcPitch : copy.dstPitch) = host_pitch;
    (uploads ? copy.dstPitch : copy.srcPitch) = pitch;
    // The driver ignores the fields that the memory types do not name.
    copy.srcHost = copy.dstHost = host.data();
    copy.srcDevice = copy.dstDevice = object.memory.address();
    return copy;
  };
  if (is_flat) {
    const CUDA_MEMCPY2D copy = describe(CUDA_MEMCPY2D{});
    observe(BY_ROUTE(route, cuMemcpy2DUnaligned_v2, cuMemcpy2DAsync_v2, &copy));
  } else {
    const CUDA_MEMCPY3D copy = describe(CUDA_MEMCPY3D{.srcHeight = rows, .dstHeight = rows, .Depth = depth});
    observe(BY_ROUTE(route, cuMemcpy3D_v2, cuMemcpy3DAsync_v2, &copy));
  }
  finish_unless_documented(object, route);
  observe(host);
}

void RandomWorker::through_array(Object& object) {
  open_gate();
  const std::unique_lock alone(program_.capture_lock);
  constexpr std::size_t kRowBytes = 4096;
  const std::size_t rows = object.memory.size() / kRowBytes;
  const CUDA_ARRAY_DESCRIPTOR shape{kRowBytes / 4, rows, CU_AD_FORMAT_UNSIGNED_INT32, 1};
  CUarray array = nullptr;
  check(cuArrayCreate_v2(&array, &shape));
  const Owned<CUarray> owned(array);
  const Route route = any_route();
  order(object, route.stream);
  std::vector<char> host = random_bytes(object.memory.size());
  CUDA_MEMCPY2D copy{.srcMemoryType = CU_MEMORYTYPE_HOST,
                     .srcHost = host.data(),
                     .srcArray = array,
                     .srcPitch = kRowBytes,
                     .dstMemoryType = CU_MEMORYTYPE_ARRAY,
                     .dstHost = host.data(),
                     .dstDevice = object.memory.address(),
                     .dstArray = array,
                     .dstPitch = kRowBytes,
                     .WidthInBytes = kRowBytes,
                     .Height = rows};
  observe(BY_ROUTE(route, cuMemcpy2D_v2, cuMemcpy2DAsync_v2, &copy));
  std::ranges::fill(host, 0);
  copy.srcMemoryType = CU_MEMORYTYPE_ARRAY;
  for (const CUmemorytype target : {CU_MEMORYTYPE_UNIFIED, CU_MEMORYTYPE_HOST}) {
    copy.dstMemoryType = target;
    observe(BY_ROUTE(route, cuMemcpy2D_v2, cuMemcpy2DAsync_v2, &copy));
  }
  observe(host);
}

void RandomWorker::batch(Object& object) {
  int version = 0;
  check(cuDriverGetVersion(&version));
  if (version < 13000) return;
  open_gate();
  const std::shared_lock shared(program_.capture_lock);
  CUstream stream = streams_.at(below(2)).get();
  order(object, stream);
  const std::size_t half = object.memory.size() / 2;
  const std::vector<char> input = random_bytes(half);
  std::vector<char> output(half);
  std::array to{object.memory.address(), address_of(output)};
  std::array from{address_of(input), object.memory.address() + half};
  std::array sizes{half, half};
  struct {
    CUmemcpySrcAccessOrder order = CU_MEMCPY_SRC_ACCESS_ORDER_STREAM;
    std::array<int, 5> hints_and_flags{};
  } attributes;
  std::size_t first = 0;
  observe(cuMemcpyBatchAsync_v2(to.data(), from.data(), sizes.data(), 2, &attributes, &first, 1, stream));
  observe(cuStreamSynchronize(stream));
  observe(output);
}

void RandomWorker::remap(Object& object) {
  open_gate();
  order(object, nullptr);
  const auto read_into = [&](std::span<char> host) {
    observe(cuMemcpy(address_of(host), object.memory.address(), host.size()));
    observe(host);
  };
  observe(can_remap_after(object.memory.size(), read_into) ? 1 : 0);
}

// Each call must fail, and move no byte.
void RandomWorker::misuse(Object& object) {
  // A driver may know the bounds of other memory less exactly.
  if (object.kind != Memory::kDevice) return;
  open_gate();
  const Route route = any_route();
  order(object, route.stream);
  const CUdeviceptr address = object.memory.address();
  std::vector<char> host = random_bytes(object.memory.size());
  switch (below(5)) {
    case 0:
      observe(BY_ROUTE(route, cuMemcpyDtoH_v2, cuMemcpyDtoHAsync_v2, host.data(), address + 1, host.size()));
      break;
    case 1:
      observe(BY_ROUTE(route, cuMemcpyHtoD_v2, cuMemcpyHtoDAsync_v2, address + 1, host.data(), host.size()));
      break;
    case 2:
      observe(BY_ROUTE(route, cuMemcpyDtoH_v2, cuMemcpyDtoHAsync_v2, nullptr, address, host.size()));
      break;
    case 3:
      observe(cuLaunchKernel(program_.kernels.function("fail"), 1, 1, 1, 4096, 1, 1, 0, route.stream, nullptr,
                             nullptr));
      break;
    default:
      check(cuCtxPopCurrent_v2(nullptr));
      observe(cuMemcpyDtoH_v2(host.data(), address, host.size()));
      observe(cuStreamSynchronize(nullptr));
      observe(cuCtxSynchronize());
      observe(current_context() == nullptr ? 1 : 0);
      check(cuCtxPushCurrent_v2(program_.context));
  }
  observe(host);
}

}  // namespace scenario
