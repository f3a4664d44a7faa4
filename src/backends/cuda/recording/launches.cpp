#include "backends/cuda/recording/launches.hpp"

#include <algorithm>
#include <map>
#include <mutex>
#include <string>
#include <unordered_map>
#include <utility>

#include "backends/cuda/device/attributes.hpp"
#include "backends/cuda/recording/modules.hpp"
#include "backends/cuda/recording/streams.hpp"

namespace backstall::cuda::recording {
namespace {

// What tells one trace::KernelVariant of a kernel's name from another.
struct VariantKey {
  trace::Id build = 0;
  std::array<std::uint32_t, 3> block{};
  std::uint32_t shared_bytes = 0;
  auto operator<=>(const VariantKey&) const = default;
};

// What all kernels of one name share.
struct NamedKernel {
  trace::Id id = 0;
  runtime::CommandHistory history;
  std::map<VariantKey, trace::Id> variants;
};

// What a launch needs to be written. Each field is zero until it is known.
struct KnownLaunch {
  runtime::CommandHistory* history = nullptr;
  trace::Id variant = 0;
};

// The program runs between launches, so each step through memory misses the cache. Most kernels keep their
// block.
struct LaunchedKernel {
  NamedKernel* named = nullptr;
  VariantKey latest_key;
  trace::Id latest_variant = 0;
};

struct LaunchedKernels {
  std::mutex mutex;
  std::unordered_map<std::string, NamedKernel> by_name;
  std::unordered_map<CUfunction, LaunchedKernel> by_handle;
  std::uint64_t unloads = 0;
};

KnownLaunch look_up_launch(const Launch& launch) {
  auto& kernels = runtime::per_process<LaunchedKernels>();
  const std::lock_guard lock(kernels.mutex);
  if (const std::uint64_t unloads = kernel_unloads; std::exchange(kernels.unloads, unloads) != unloads)
    kernels.by_handle.clear();
  const auto found = kernels.by_handle.find(launch.kernel);
  if (found == kernels.by_handle.end()) return {};
  LaunchedKernel& kernel = found->second;
  const VariantKey key{kernel.latest_key.build, launch.block, launch.shared_bytes};
  if (kernel.latest_variant == 0 || key != kernel.latest_key) {
    const auto variant = kernel.named->variants.find(key);
    kernel.latest_key = key;
    kernel.latest_variant = variant != kernel.named->variants.end() ? variant->second : 0;
  }
  return {&kernel.named->history, kernel.latest_variant};
}

void write_variant(Recorder& recorder, runtime::ThreadLog& log, trace::KernelVariant record,
                   const Launch& launch, bool is_library_kernel, CUdevice device) {
  const auto attribute = [&](CUfunction_attribute name) {
    int value = 0;
    const CUresult status = is_library_kernel
                                ? recorder.driver.cuKernelGetAttribute(
                                      &value, name, reinterpret_cast<CUkernel>(launch.kernel), device)
                                : recorder.driver.cuFuncGetAttribute(&value, name, launch.kernel);
    return status == CUDA_SUCCESS ? static_cast<std::uint32_t>(value) : 0;
  };
  record.group_multiple = static_cast<std::uint32_t>(
      device::attribute_of(recorder.driver, device, CU_DEVICE_ATTRIBUTE_WARP_SIZE).value_or(0));
  record.local_size = launch.block;
  record.max_group_size = attribute(CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK);
  if (record.max_group_size != 0) {
    record.flags |= trace::KernelVariant::kHasMemorySizes;
    record.local_bytes = std::uint64_t{attribute(CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES)} + launch.shared_bytes;
    record.private_bytes = attribute(CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES);
  }
  log.write(record);
}

KnownLaunch note_launch(Recorder& recorder, runtime::ThreadLog& log, const Launch& launch, CUstream stream) {
  // A program that builds without end must not make the recorder's memory grow with it.
  constexpr std::size_t kMaxVariants = 256;
  if (const KnownLaunch known = look_up_launch(launch); known.variant != 0) return known;
  const KernelIdentity identity = identify_kernel(recorder, launch.kernel);
  trace::KernelVariant record{.build = identity.build};
  runtime::CommandHistory* history = nullptr;
  bool has_new_name = false;
  {
    auto& kernels = runtime::per_process<LaunchedKernels>();
    const std::lock_guard lock(kernels.mutex);
    NamedKernel& named = kernels.by_name[identity.name];
    kernels.by_handle[launch.kernel] = {&named, {identity.build}};
    history = &named.history;
    const VariantKey key{identity.build, launch.block, launch.shared_bytes};
    if (const auto found = named.variants.find(key); found != named.variants.end())
      return {history, found->second};
    has_new_name = named.id == 0;
    if (has_new_name) named.id = log.process.new_id();
    if (named.variants.size() == kMaxVariants) named.variants.erase(named.variants.begin());
    record.id = named.variants[key] = log.process.new_id();
    record.kernel = named.id;
  }
  if (has_new_name) log.write_texts(trace::Kernel{{}, record.kernel}, {identity.name});
  write_variant(recorder, log, record, launch, identity.is_library_kernel,
                recorded_context(recorder, log, context_of(recorder, stream)).device);
  return {history, record.id};
}

Work work_of_variant(const Launch& launch, trace::Id variant) {
  Work work{.variant = variant};
  for (std::size_t axis = 0; axis < work.global_size.size(); ++axis) {
    work.global_size[axis] = static_cast<std::uint32_t>(
        std::min<std::uint64_t>(std::uint64_t{launch.grid[axis]} * launch.block[axis], UINT32_MAX));
  }
  return work;
}

// Any other error may be that of earlier work, or mean that the handle is bad.
bool is_fault_of_launch(CUresult status) {
  return status == CUDA_ERROR_INVALID_VALUE || status == CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES ||
         status == CUDA_ERROR_COOPERATIVE_LAUNCH_TOO_LARGE || status == CUDA_ERROR_INVALID_CLUSTER_SIZE;
}

}  // namespace

Work work_of(Recorder& recorder, runtime::ThreadLog& log, const Launch& launch, CUstream stream) {
  return work_of_variant(launch, note_launch(recorder, log, launch, stream).variant);
}

LaunchRecord::LaunchRecord(Recorder& recorder, runtime::ThreadLog& log, api::Function function,
                           CUstream stream, const Launch& launch) noexcept
    : recorder_(recorder),
      log_(log),
      stream_(stream),
      launch_(launch),
      record_(recorder, log, {function, stream}) {
  KnownLaunch known;
  runtime::catch_all([&] { known = look_up_launch(launch); });
  variant_ = known.variant;
  record_.start(known.history);
}

CUresult LaunchRecord::finish(CUresult status) noexcept {
  const bool is_enqueued = record_.finish(status);
  runtime::catch_all([&] {
    if (is_fault_of_launch(status) && launch_.kernel != nullptr)
      log_.write_texts(trace::FailedKernel{}, {identify_kernel(recorder_, launch_.kernel).name});
    if (!is_enqueued) return;
    if (variant_ == 0) {
      const KnownLaunch known = note_launch(recorder_, log_, launch_, stream_);
      variant_ = known.variant;
      record_.set_history(*known.history);
    }
    record_.write(work_of_variant(launch_, variant_));
  });
  return status;
}

}  // namespace backstall::cuda::recording
