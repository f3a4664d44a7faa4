// Scenarios for the fix `transfers`: the forms of a copy, the memory that it may be given, and its order.

#include <algorithm>
#include <cstring>

#include "tests/cuda/scenario.hpp"

namespace scenario::transfers {
namespace {

// It is not a whole number of chunks.
constexpr std::size_t kSize = 2 * kMebibyte + 4100;

CUdeviceptr unified(const void* host) { return reinterpret_cast<CUdeviceptr>(host); }

// Makes 12 large copies, and two small ones.
SCENARIO(copies_in_every_linear_form) {
  const auto own = new_stream(CU_STREAM_NON_BLOCKING);
  const Memory device(kSize + 3);
  const CUdeviceptr at = device.address() + 3;
  CUstream stream = own.get();
  using Way = std::function<CUresult(char*)>;
  const std::vector<std::pair<Way, Way>> forms{
      {[&](char* host) { return cuMemcpyHtoD_v2(at, host, kSize); },
       [&](char* host) { return cuMemcpyDtoH_v2(host, at, kSize); }},
      {[&](char* host) { return cuMemcpyHtoD_v2_ptds(at, host, kSize); },
       [&](char* host) { return cuMemcpyDtoH_v2_ptds(host, at, kSize); }},
      {[&](char* host) { return cuMemcpyHtoDAsync_v2(at, host, kSize, stream); },
       [&](char* host) { return cuMemcpyDtoHAsync_v2(host, at, kSize, stream); }},
      {[&](char* host) { return cuMemcpyHtoDAsync_v2_ptsz(at, host, kSize, nullptr); },
       [&](char* host) { return cuMemcpyDtoHAsync_v2_ptsz(host, at, kSize, nullptr); }},
      {[&](char* host) { return cuMemcpy(at, unified(host), kSize); },
       [&](char* host) { return cuMemcpy(unified(host), at, kSize); }},
      {[&](char* host) { return cuMemcpyAsync(at, unified(host), kSize, nullptr); },
       [&](char* host) { return cuMemcpyAsync(unified(host), at, kSize, nullptr); }}};
  std::vector<char> source = pattern(kSize + forms.size());
  char* next_source = source.data();
  int equal = 0;
  for (const auto& [upload, download] : forms) {
    std::vector<char> host(next_source, next_source + kSize);
    check(upload(host.data()));
    // Neither call may need the host's memory once it has returned.
    std::ranges::fill(host, 0);
    check(download(host.data()));
    equal += std::equal(host.begin(), host.end(), next_source++) ? 1 : 0;
  }
  check(cuMemcpyHtoD_v2(at, source.data(), kMebibyte - 1));
  check(cuMemcpyDtoH_v2(source.data(), at, kMebibyte - 1));
  say("equal", equal);
  say("same context", current_context() == gpu.context() ? 1 : 0);
}

template <class Description>
Description between(bool to_device, char* host, CUdeviceptr device, std::size_t width, std::size_t height) {
  Description copy{};
  (to_device ? copy.srcMemoryType : copy.dstMemoryType) = CU_MEMORYTYPE_HOST;
  (to_device ? copy.dstMemoryType : copy.srcMemoryType) = CU_MEMORYTYPE_DEVICE;
  copy.srcHost = copy.dstHost = host;
  copy.srcDevice = copy.dstDevice = device;
  copy.srcXInBytes = 7;
  copy.dstXInBytes = 20;
  copy.srcY = 2;
  copy.dstY = 1;
  copy.srcPitch = width + 24;
  copy.dstPitch = width + 512;
  copy.WidthInBytes = width;
  copy.Height = height;
  return copy;
}

// Takes the width, height and depth. It makes two copies with gaps, and shows all bytes of both sides.
SCENARIO(copies_a_box) {
  const std::size_t width = number(0), height = number(1), depth = number(2);
  const std::size_t size = (width + 512) * (height + 3) * (depth > 1 ? depth + 1 : 1);
  const Memory device(size);
  const Memory shown(size, Memory::kPinned);
  check(cuMemsetD8_v2(device.address(), 9, size));
  std::vector<char> host = pattern(size);
  for (const bool to_device : {true, false}) {
    check(cuCtxSynchronize());
    const auto rows = between<CUDA_MEMCPY2D>(to_device, host.data(), device.address(), width, height);
    auto box = between<CUDA_MEMCPY3D>(to_device, host.data(), device.address(), width, height);
    box.srcHeight = height + 2;
    box.dstHeight = height + 3;
    box.dstZ = 1;
    box.Depth = depth;
    if (depth == 1) check(to_device ? cuMemcpy2DAsync_v2(&rows, nullptr) : cuMemcpy2D_v2(&rows));
    if (depth > 1) check(to_device ? cuMemcpy3D_v2(&box) : cuMemcpy3DAsync_v2(&box, nullptr));
  }
  check(cuMemcpyDtoH_v2(shown.data(), device.address(), size));
  say_hash("device", shown.bytes());
  say_hash("host", host);
}

void say_round_trip(const char* label, char* host, const Memory& device) {
  const std::vector<char> bytes = pattern(kSize);
  std::ranges::copy(bytes, host);
  check(cuMemcpy(device.address(), unified(host), kSize));
  check(cuCtxSynchronize());
  std::memset(host, 0, kSize);
  check(cuMemcpy(unified(host), device.address(), kSize));
  check(cuCtxSynchronize());
  say(label, std::ranges::equal(bytes, std::span(host, kSize)) ? 1 : 0);
}

SCENARIO(copies_with_pooled_and_virtual_memory) {
  std::vector<char> host(kSize);
  say_round_trip("pooled", host.data(), Memory(kSize, Memory::kPooled));
  say_round_trip("virtual", host.data(), Memory(kSize, Memory::kVirtual));
}

SCENARIO(copies_with_memory_that_the_driver_knows) {
  const Memory device(kSize);
  say_round_trip("pinned", Memory(kSize, Memory::kPinned).data(), device);
  say_round_trip("registered", Memory(kSize, Memory::kRegistered).data(), device);
  say_round_trip("managed host", Memory(kSize, Memory::kManaged).data(), device);
  std::vector<char> host(kSize + 8192);
  say_round_trip("managed device", host.data(), Memory(kSize, Memory::kManaged));
  for (const std::size_t offset : {kMebibyte, kSize - 1}) {
    char* page = host.data() + offset - unified(host.data() + offset) % 4096;
    check(cuMemHostRegister_v2(page, 4096, 0));
    say_round_trip(offset == kMebibyte ? "registered middle" : "registered end", host.data(), device);
    check(cuMemHostUnregister(page));
  }
}

SCENARIO(makes_invalid_copies) {
  const Memory device(kSize);
  const Memory mapped(kSize, Memory::kVirtual);
  const Memory shown(kSize, Memory::kPinned);
  check(cuMemsetD8_v2(device.address(), 9, kSize));
  std::vector<char> host = pattern(3 * kSize);
  say("upload past the end", cuMemcpyHtoD_v2(device.address() + 1, host.data(), kSize));
  say("download past the end", cuMemcpyDtoH_v2(host.data(), device.address() + 1, kSize));
  say("past the mappings", cuMemcpyDtoH_v2(host.data(), mapped.address(), 3 * kSize));
  say("no device memory", cuMemcpyHtoD_v2(0, host.data(), kSize));
  say("no host memory", cuMemcpyHtoD_v2(device.address(), nullptr, kSize));
  auto rows = between<CUDA_MEMCPY2D>(true, host.data(), device.address(), 1024, 2048);
  say("rows past the end", cuMemcpy2D_v2(&rows));
  rows.dstPitch = 1000;
  say("rows wider than the pitch", cuMemcpy2D_v2(&rows));
  check(cuCtxSetCurrent(nullptr));
  say("no context", cuMemcpyHtoD_v2(device.address(), host.data(), kSize));
  gpu.make_current();
  check(cuMemcpyDtoH_v2(shown.data(), device.address(), kSize));
  say_hash("device", shown.bytes());
  say_hash("host", host);
}

// Each of its three downloads must follow slow work, in its own stream or through the legacy one.
SCENARIO(downloads_behind_work) {
  const auto blocking = new_stream();
  const auto apart = new_stream(CU_STREAM_NON_BLOCKING);
  const Memory device(kSize);
  std::vector<char> host(kSize);
  char value = 0;
  for (const auto& [works, copies] :
       {std::pair(apart.get(), apart.get()), {blocking.get(), nullptr}, {nullptr, blocking.get()}}) {
    gpu.work(20, works);
    check(cuMemsetD8Async(device.address(), ++value, kSize, works));
    check(cuMemcpyDtoHAsync_v2(host.data(), device.address(), kSize, copies));
    say(("filled " + std::to_string(value)).c_str(), std::ranges::count(host, value) == kSize ? 1 : 0);
  }
}

// The copying threads must not read the source before the work that fills it has ended.
SCENARIO(uploads_what_a_host_function_fills) {
  const Memory device(kSize);
  std::vector<char> host(kSize);
  gpu.work(20);
  check(cuLaunchHostFunc(
      nullptr, [](void* data) { std::memset(data, 5, kSize); }, host.data()));
  check(cuMemcpyHtoD_v2(device.address(), host.data(), kSize));
  say("filled", std::ranges::count(read_all(device), 5) == kSize ? 1 : 0);
}

// Takes the size in KiB. The kernel ends only after the copies have returned, which are all in its stream.
SCENARIO(uploads_behind_a_kernel_that_waits_for_the_host) {
  const auto stream = new_stream();
  const std::vector<char> host = pattern(number(0) << 10);
  const Memory device(host.size());
  const HostFlag flag;
  for (int round = 0; round < 3; ++round) {
    flag.set(0);
    gpu.wait_for(flag, stream.get());
    check(cuMemcpyHtoDAsync_v2(device.address(), host.data(), host.size(), stream.get()));
    flag.set();
    check(cuStreamSynchronize(stream.get()));
  }
  say("equal", read_all(device) == host ? 1 : 0);
}

// The first copies, which allocate the ring, and a larger one are made while another stream waits for the
// host.
SCENARIO(copies_beside_a_kernel_that_waits_for_the_host) {
  const auto waiting = new_stream(CU_STREAM_NON_BLOCKING);
  std::vector<char> host = pattern(kSize);
  const Memory device(kSize);
  const HostFlag flag;
  gpu.wait_for(flag, waiting.get());
  check(cuMemcpyHtoD_v2(device.address(), host.data(), kMebibyte));
  check(cuMemcpyHtoD_v2(device.address(), host.data(), kSize));
  say("equal", read_all(device) == host ? 1 : 0);
  flag.set();
  check(cuCtxSynchronize());
}

// Takes the rounds, and the kernel's milliseconds.
SCENARIO(uploads_behind_kernels) {
  const std::vector<char> host = pattern(2 * kSize);
  const Memory device(host.size());
  for (std::size_t round = 0; round < number(0); ++round) {
    gpu.work(static_cast<double>(number(1)));
    check(cuMemcpyHtoDAsync_v2(device.address(), host.data(), host.size(), nullptr));
  }
  say("equal", read_all(device) == host ? 1 : 0);
}

// Takes the rounds and the size in MiB.
SCENARIO(downloads_again_and_again) {
  const std::vector<char> source = pattern(number(1) * kMebibyte);
  const Memory device(source.size());
  const Memory pinned(source.size(), Memory::kPinned);
  std::ranges::copy(source, pinned.data());
  check(cuMemcpyHtoD_v2(device.address(), pinned.data(), source.size()));
  long long equal = 0;
  for (std::size_t round = 0; round < number(0); ++round) equal += read_all(device) == source ? 1 : 0;
  say("equal", equal);
}

// After the first download, pinned memory is the slower kind. The copies are large enough for probes in part.
SCENARIO(downloads_until_the_driver_copies) {
  const std::vector<char> source = pattern(12 * kMebibyte);
  const Memory device(source.size());
  check(cuMemcpyHtoD_v2(device.address(), source.data(), source.size()));
  bool is_equal = read_all(device) == source;
  test_cuda::set("pageable_mb_per_s", 0);
  test_cuda::set("pinned_mb_per_s", 150);
  bool is_left_alone = false;
  for (int round = 0; round < 200 && !is_left_alone; ++round) {
    const long long before = test_cuda::count("pinned bytes");
    is_equal = read_all(device) == source && is_equal;
    is_left_alone = test_cuda::count("pinned bytes") == before;
  }
  say("equal", is_equal ? 1 : 0);
  say("left alone", is_left_alone ? 1 : 0);
}

// The driver waits in the first upload, but not in the second, whose kernel waits for the host.
SCENARIO(uploads_as_the_driver_changes_its_ways) {
  const std::vector<char> host = pattern(2 * kSize);
  const Memory device(host.size());
  const HostFlag flag;
  gpu.work(100);
  check(cuMemcpyHtoDAsync_v2(device.address(), host.data(), host.size(), nullptr));
  test_cuda::set("staging_kb", 8192);
  gpu.wait_for(flag);
  check(cuMemcpyHtoDAsync_v2(device.address(), host.data(), host.size(), nullptr));
  flag.set();
  say("equal", read_all(device) == host ? 1 : 0);
}

// Takes which copy meets the error.
SCENARIO(copies_after_a_failing_kernel) {
  const Memory device(kSize);
  std::vector<char> host(kSize);
  check(cuMemcpyHtoD_v2(device.address(), host.data(), kSize));
  gpu.work(20);
  gpu.fail();
  say("copy", word(0) == "upload" ? cuMemcpyHtoD_v2(device.address(), host.data(), kSize)
                                  : cuMemcpyDtoHAsync_v2(host.data(), device.address(), kSize, nullptr));
  say("next copy", cuMemcpyHtoDAsync_v2(device.address(), host.data(), kSize, nullptr));
}

}  // namespace
}  // namespace scenario::transfers
