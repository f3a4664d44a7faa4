// Support for CUDA scenarios: small programs that the tests run under Backstall, on the test libcuda or on a
// real one. Each prints what it observed. All files of scenarios/ are compiled as one unit, so give the names
// in a file a namespace of their own.

#pragma once

#include <memory>

#include "driver/test_cuda.hpp"
#include "kernels.hpp"
#include "prototypes.hpp"
#include "tests/programs/process_probes.hpp"

namespace scenario {

inline constexpr std::size_t kMebibyte = 1 << 20;

// Throws unless the status is CUDA_SUCCESS.
void check(CUresult status, const char* file = __builtin_FILE(), int line = __builtin_LINE());

struct Destroy {
  void operator()(CUstream stream) const { cuStreamDestroy_v2(stream); }
  void operator()(CUevent event) const { cuEventDestroy_v2(event); }
  void operator()(CUmodule module) const { cuModuleUnload(module); }
  void operator()(CUgraph graph) const { cuGraphDestroy(graph); }
  void operator()(CUgraphExec graph) const { cuGraphExecDestroy(graph); }
  void operator()(CUarray array) const { cuArrayDestroy(array); }
};
template <class Handle>
using Owned = std::unique_ptr<std::remove_pointer_t<Handle>, Destroy>;

// These two are made in the current context.
Owned<CUstream> new_stream(unsigned flags = CU_STREAM_DEFAULT);
Owned<CUevent> new_event(unsigned flags = CU_EVENT_DEFAULT);

// An allocation in the current context.
class Memory {
 public:
  enum Kind { kDevice, kManaged, kPinned, kRegistered, kPageable, kPooled, kVirtual };

  Memory() = default;
  explicit Memory(std::size_t size, Kind kind = kDevice);

  [[nodiscard]] CUdeviceptr address() const { return reinterpret_cast<CUdeviceptr>(start_.get()); }
  // Only for the kinds that the host can reach.
  [[nodiscard]] char* data() const { return static_cast<char*>(start_.get()); }
  [[nodiscard]] std::span<char> bytes() const { return {data(), size_}; }
  [[nodiscard]] std::size_t size() const { return size_; }

 private:
  std::shared_ptr<void> start_;
  std::size_t size_ = 0;
};

// Downloads on the legacy stream.
std::vector<char> read_all(const Memory& memory);

// A word of pinned memory, for which a kernel can wait.
class HostFlag {
 public:
  HostFlag();
  void set(unsigned value = 1) const;
  [[nodiscard]] CUdeviceptr address() const { return memory_.address(); }

 private:
  Memory memory_;
};

// The kernels of kernels.hpp, loaded into the current context. The module stays until the context ends.
class Kernels {
 public:
  Kernels();
  [[nodiscard]] CUmodule module() const { return module_; }
  [[nodiscard]] CUfunction function(const char* name) const;

  // Each launches a kernel, and throws if that fails.
  void work(double milliseconds, CUstream stream = nullptr) const;
  void mix_into(CUdeviceptr to, CUdeviceptr from, std::size_t bytes, unsigned salt,
                CUstream stream = nullptr) const;
  void wait_for(const HostFlag& flag, CUstream stream = nullptr) const;
  void fail(CUstream stream = nullptr) const;

 private:
  CUmodule module_;
  CUfunction work_, mix_into_, wait_for_flag_, fail_;
};

// Holds a device's primary context, and makes it current on this thread.
class PrimaryContext {
 public:
  explicit PrimaryContext(CUdevice device = 0);
  PrimaryContext(const PrimaryContext&) = delete;
  PrimaryContext& operator=(const PrimaryContext&) = delete;
  ~PrimaryContext() { cuDevicePrimaryCtxRelease_v2(device_); }
  [[nodiscard]] CUcontext context() const { return context_; }
  void make_current() const { check(cuCtxSetCurrent(context_)); }

 private:
  CUdevice device_;
  CUcontext context_ = nullptr;
};

struct Gpu : PrimaryContext, Kernels {
  explicit Gpu(CUdevice device = 0) : PrimaryContext(device) {}
};

CUcontext current_context();

// Captures what `enqueue` puts into the stream, and returns it ready for launching.
Owned<CUgraphExec> capture_graph(CUstream stream, const std::function<void()>& enqueue,
                                 CUstreamCaptureMode mode = CU_STREAM_CAPTURE_MODE_GLOBAL);

// Registers a scenario under its name.
struct CudaScenario {
  CudaScenario(const char* name, void (*body)()) noexcept;
  CudaScenario(const char* name, void (*body)(Gpu&)) noexcept;
};

}  // namespace scenario

// The body has `gpu`, which is device 0.
#define SCENARIO(name)                                        \
  void name(scenario::Gpu& gpu);                              \
  const scenario::CudaScenario kScenario_##name(#name, name); \
  void name([[maybe_unused]] scenario::Gpu& gpu)

// The body makes the process's first call to the driver.
#define BARE_SCENARIO(name)                                   \
  void name();                                                \
  const scenario::CudaScenario kScenario_##name(#name, name); \
  void name()
