// The helpers of scenario.hpp, and the main function. Usage: cuda-scenarios NAME [WORD...]

#include "scenario.hpp"

#include <atomic>
#include <cstdlib>
#include <map>
#include <stdexcept>

namespace scenario {
namespace {

std::map<std::string, std::function<void()>>& all_scenarios() {
  static std::map<std::string, std::function<void()>> all;
  return all;
}

void* as_pointer(CUdeviceptr address) {
  return reinterpret_cast<void*>(address);  // NOLINT(performance-no-int-to-ptr)
}

// It is made of several mappings, as that of a framework's growing segments is.
std::shared_ptr<void> map_virtual_memory(std::size_t size) {
  constexpr std::size_t kPiece = 2 * kMebibyte;
  constexpr int kPinnedOnItsDevice = 1;
  constexpr int kReadAndWrite = 3;
  size = (size + kPiece - 1) / kPiece * kPiece;
  struct {
    CUmemLocation location{CU_MEM_LOCATION_TYPE_DEVICE};
    int flags = kReadAndWrite;
  } access;
  check(cuCtxGetDevice(&access.location.id));
  const CUmemAllocationProp properties{.type = kPinnedOnItsDevice, .location = access.location};
  CUdeviceptr address = 0;
  check(cuMemAddressReserve(&address, size, 0, 0, 0));
  for (std::size_t offset = 0; offset < size; offset += kPiece) {
    CUmemGenericAllocationHandle handle = 0;
    check(cuMemCreate(&handle, kPiece, &properties, 0));
    check(cuMemMap(address + offset, kPiece, 0, handle, 0));
    check(cuMemRelease(handle));
  }
  check(cuMemSetAccess(address, size, &access, 1));
  return {as_pointer(address), [=](void*) {
            cuMemUnmap(address, size);
            cuMemAddressFree(address, size);
          }};
}

std::shared_ptr<void> allocate(std::size_t size, Memory::Kind kind) {
  CUdeviceptr address = 0;
  void* start = nullptr;
  switch (kind) {
    case Memory::kDevice:
    case Memory::kManaged:
      check(kind == Memory::kDevice ? cuMemAlloc_v2(&address, size)
                                    : cuMemAllocManaged(&address, size, CU_MEM_ATTACH_GLOBAL));
      return {as_pointer(address), [=](void*) { cuMemFree_v2(address); }};
    case Memory::kPinned:
      check(cuMemHostAlloc(&start, size, CU_MEMHOSTALLOC_PORTABLE | CU_MEMHOSTALLOC_DEVICEMAP));
      return {start, cuMemFreeHost};
    case Memory::kRegistered:
      size = (size + 4095) / 4096 * 4096;
      start = std::aligned_alloc(4096, size);
      check(cuMemHostRegister_v2(start, size, CU_MEMHOSTREGISTER_PORTABLE | CU_MEMHOSTREGISTER_DEVICEMAP));
      return {start, [](void* registered) {
                cuMemHostUnregister(registered);
                std::free(registered);
              }};
    case Memory::kPageable: return {std::calloc(size, 1), std::free};
    case Memory::kPooled:
      check(cuMemAllocAsync(&address, size, nullptr));
      check(cuStreamSynchronize(nullptr));
      return {as_pointer(address), [=](void*) { cuMemFreeAsync(address, nullptr); }};
    case Memory::kVirtual: break;
  }
  return map_virtual_memory(size);
}

CUmodule load_kernels() {
  CUmodule module = nullptr;
  check(cuModuleLoadData(&module, kPtx));
  return module;
}

void launch_one_thread(CUfunction function, CUstream stream, unsigned long long argument) {
  void* pointer = &argument;
  check(cuLaunchKernel(function, 1, 1, 1, 1, 1, 1, 0, stream, &pointer, nullptr));
}

}  // namespace

void check(CUresult status, const char* file, int line) {
  if (status == CUDA_SUCCESS) return;
  throw std::runtime_error(std::string(file) + ":" + std::to_string(line) + ": CUDA error " +
                           std::to_string(status));
}

Owned<CUstream> new_stream(unsigned flags) {
  CUstream stream = nullptr;
  check(cuStreamCreate(&stream, flags));
  return Owned<CUstream>(stream);
}

Owned<CUevent> new_event(unsigned flags) {
  CUevent event = nullptr;
  check(cuEventCreate(&event, flags));
  return Owned<CUevent>(event);
}

Memory::Memory(std::size_t size, Kind kind) : start_(allocate(size, kind)), size_(size) {}

std::vector<char> read_all(const Memory& memory) {
  std::vector<char> bytes(memory.size());
  check(cuMemcpyDtoH_v2(bytes.data(), memory.address(), bytes.size()));
  return bytes;
}

HostFlag::HostFlag() : memory_(sizeof(unsigned), Memory::kPinned) { set(0); }
void HostFlag::set(unsigned value) const {
  std::atomic_ref(*reinterpret_cast<unsigned*>(memory_.data())) = value;
}

Kernels::Kernels()
    : module_(load_kernels()),
      work_(function("work")),
      mix_into_(function(kMixInto)),
      wait_for_flag_(function("wait_for_flag")),
      fail_(function("fail")) {}

CUfunction Kernels::function(const char* name) const {
  CUfunction found = nullptr;
  check(cuModuleGetFunction(&found, module_, name));
  return found;
}

void Kernels::work(double milliseconds, CUstream stream) const {
  launch_one_thread(work_, stream, static_cast<unsigned long long>(milliseconds * 1e6));
}

void Kernels::mix_into(CUdeviceptr to, CUdeviceptr from, std::size_t bytes, unsigned salt,
                       CUstream stream) const {
  auto count = static_cast<unsigned>(bytes / sizeof(unsigned));
  std::array<void*, 4> arguments{&to, &from, &count, &salt};
  check(cuLaunchKernel(mix_into_, 64, 1, 1, 256, 1, 1, 0, stream, arguments.data(), nullptr));
}

void Kernels::wait_for(const HostFlag& flag, CUstream stream) const {
  launch_one_thread(wait_for_flag_, stream, flag.address());
}

void Kernels::fail(CUstream stream) const {
  check(cuLaunchKernel(fail_, 1, 1, 1, 1, 1, 1, 0, stream, nullptr, nullptr));
}

PrimaryContext::PrimaryContext(CUdevice device) : device_(device) {
  check(cuInit(0));
  check(cuDevicePrimaryCtxRetain(&context_, device));
  make_current();
}

CUcontext current_context() {
  CUcontext context = nullptr;
  check(cuCtxGetCurrent(&context));
  return context;
}

Owned<CUgraphExec> capture_graph(CUstream stream, const std::function<void()>& enqueue,
                                 CUstreamCaptureMode mode) {
  check(cuStreamBeginCapture_v2(stream, mode));
  enqueue();
  CUgraph captured = nullptr;
  check(cuStreamEndCapture(stream, &captured));
  const Owned<CUgraph> graph(captured);
  CUgraphExec executable = nullptr;
  check(cuGraphInstantiateWithFlags(&executable, captured, 0));
  return Owned<CUgraphExec>(executable);
}

CudaScenario::CudaScenario(const char* name, void (*body)()) noexcept { all_scenarios()[name] = body; }

CudaScenario::CudaScenario(const char* name, void (*body)(Gpu&)) noexcept {
  all_scenarios()[name] = [body] {
    Gpu gpu;
    body(gpu);
  };
}

}  // namespace scenario

int main(int count, char** arguments) {
  try {
    scenario::all_scenarios().at(scenario::take_arguments(count, arguments))();
    return 0;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
  }
}
