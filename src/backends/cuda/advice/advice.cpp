#include "backends/cuda/advice/advice.hpp"

#include <array>

#include "backends/cuda/advice/frameworks.hpp"

namespace backstall::cuda {
namespace {

using findings::Cause;

// Most programs use the runtime, so its name comes first, and the driver's follows where it is hard to guess.
constexpr auto kAdviceEntries = std::to_array<findings::AdviceEntry>({
    // allocation-churn
    {.cause = Cause::kMemoryChurn,
     .text =
         "Allocate once, outside the loop. Or take the memory from the driver's pool with cudaMallocAsync "
         "and cudaFreeAsync (cuMemAllocAsync), and raise the pool's cudaMemPoolAttrReleaseThreshold."},
    {.cause = Cause::kPinnedMemoryChurn,
     .text = "Pinning memory is slow. Call cudaMallocHost or cudaHostRegister (cuMemAllocHost, "
             "cuMemHostRegister) once, outside the loop, and reuse that memory."},
    {.cause = Cause::kPoolGivesMemoryBack,
     .text = "By default a pool gives its free memory back at each synchronisation. Raise its "
             "cudaMemPoolAttrReleaseThreshold (CU_MEMPOOL_ATTR_RELEASE_THRESHOLD), or allocate outside the "
             "loop."},
    {.cause = Cause::kContextChurn,
     .text = "Keep one context for all the work, and call cudaDeviceReset (cuCtxDestroy) only at the end, if "
             "at all."},
    {.cause = Cause::kQueueChurn, .text = "Make the streams once, outside the loop, and reuse them."},
    // compile-time
    {.cause = Cause::kFirstBuild,
     .text = "The driver compiles PTX when a module has no machine code for this GPU: build for it, as with "
             "nvcc -arch=native. Otherwise run again, and check that the driver's cache is on, writable and "
             "large enough (CUDA_CACHE_DISABLE, CUDA_CACHE_PATH, CUDA_CACHE_MAXSIZE)."},
    {.cause = Cause::kCompiledAtFirstLaunch,
     .text = "CUDA loads a kernel at its first launch, and compiles it then if there is only PTX for this "
             "GPU. Build with nvcc -arch=native, and launch each kernel once before time matters, or set "
             "CUDA_MODULE_LOADING=EAGER."},
    {.cause = Cause::kConstantInSource,
     .text = "Pass the value as a kernel argument, and load the module once. No cache helps while each value "
             "makes new PTX."},
    // debug-build
    {.cause = Cause::kUnoptimisedKernel,
     .text = "Compile without -G; -lineinfo keeps the line numbers and the speed. The saving assumes that "
             "the kernels then run four times as fast."},
    // device-idle
    {.cause = Cause::kHostWorkAfterWait,
     .text = "The host's work lies between the wait and the next launch. Do it while the GPU runs: launch "
             "first, work, and only then synchronise or copy back, with two sets of buffers if need be."},
    {.cause = Cause::kHostWorkOnSharedMemory,
     .text = "The GPU uses pinned or managed memory, so keep the wait before the host touches that memory. "
             "Take turns between two sets of it, and wait for each with an event of its own."},
    {.cause = Cause::kWaitAfterEachCommand,
     .text = "A stream keeps the order by itself. Drop the cudaDeviceSynchronize or cudaStreamSynchronize "
             "after each launch, and wait once, where you need a result. cudaGetLastError checks a launch "
             "without waiting."},
    // driver-thread-spin
    {.cause = Cause::kPollsAfterAcquire,
     .text = "This driver keeps a thread polling for a while after each cudaGraphicsMapResources, so a "
             "steady frame rate keeps it awake for good. Map only when there is something new to draw."},
    {.cause = Cause::kPollsWhileWorkIsPending,
     .text = "The driver may keep such a thread polling while host functions or stream callbacks are "
             "outstanding. Use fewer of those."},
    // failed-call
    {.cause = Cause::kBuildFailed,
     .text = "Check that the module has machine code for this GPU, or PTX that is valid and no newer than "
             "the driver. Many programs fall back to the CPU after this, without a word."},
    {.cause = Cause::kOutOfMemory,
     .text = "Memory ran out; nvidia-smi shows what other processes hold on the GPU. Give the program a "
             "smaller budget, or it may fall back to the CPU."},
    {.cause = Cause::kDeviceFault,
     .text = "An earlier kernel failed on the GPU. This call is only the first to report it, and all later "
             "ones fail too. With CUDA_LAUNCH_BLOCKING=1 the launch itself fails, and compute-sanitizer "
             "finds the line."},
    {.cause = Cause::kOtherError,
     .text = "Check the call's arguments against the error, and whether the program notices it: a launch "
             "with <<<...>>> fails in silence unless cudaGetLastError follows."},
    // hidden-wait
    {.cause = Cause::kReleaseBlocks,
     .text = "cudaFree and cudaFreeHost wait for all the GPU's work. Keep the memory and reuse it, free it "
             "after your next wait, or use cudaMallocAsync and cudaFreeAsync."},
    {.cause = Cause::kAllocationBlocks,
     .text = "Allocate before you launch the work, and reuse what you have, or use cudaMallocAsync "
             "(cuMemAllocAsync)."},
    {.cause = Cause::kCopyBlocks,
     .text = "cudaMemcpyAsync is asynchronous only for pinned memory. Allocate the host's side with "
             "cudaMallocHost (cuMemAllocHost), or pin it with cudaHostRegister."},
    {.cause = Cause::kQueueIsFull,
     .text = "The host is far ahead of the GPU, which costs a core but no time. Every few dozen launches, "
             "wait for an earlier event that was made with cudaEventBlockingSync.",
     .fix = "waits"},
    // interop-cost
    {.cause = Cause::kSeparateAcquires,
     .text = "Resources are mapped or unmapped one by one ({extra_calls}): pass them all to one "
             "cudaGraphicsMapResources."},
    {.cause = Cause::kUnusedAcquire,
     .text = "A resource was mapped with no work before its unmap, {times}: leave it out."},
    {.cause = Cause::kCostlyAcquires,
     .text =
         "Register each resource once, map it once a frame, and do the passes that follow each other in one "
         "API. Where CUDA only reads or only overwrites it, register it as ReadOnly or WriteDiscard."},
    // launch-shape
    {.cause = Cause::kSmallGroups,
     .text = "Use a block size that is a multiple of {lanes}, such as 128 or 256."},
    {.cause = Cause::kFewGroups,
     .text = "A block runs on one multiprocessor. Cut the same work into more and smaller blocks, of a "
             "multiple of {lanes} threads."},
    {.cause = Cause::kFewWorkItems,
     .text = "Give each thread less to do and launch many more, or run several such launches side by side in "
             "different streams. Work that is serial by nature runs faster on the host."},
    // leak
    {.cause = Cause::kLeakedMemory,
     .text =
         "Call cudaFree (cuMemFree) on each once you are done with it, or cudaFreeHost for pinned memory."},
    {.cause = Cause::kLeakedEvents,
     .text = "Call cudaEventDestroy on each, or make a few once: an event can be recorded again."},
    {.cause = Cause::kLeakedPrograms,
     .text = "Load one and reuse it, or call cuModuleUnload or cuLibraryUnload on each once you are done "
             "with it."},
    {.cause = Cause::kLeakedQueues,
     .text = "Make a few and reuse them, or call cudaStreamDestroy on each once you are done with it."},
    {.cause = Cause::kLeakedContexts,
     .text = "Make one and reuse it, or call cuCtxDestroy on each once you are done with it."},
    // needless-copy
    {.cause = Cause::kDeviceSharesHostMemory,
     .text = "Allocate with cudaMallocManaged, or cudaHostAlloc and cudaHostAllocMapped, and let the host "
             "and the kernels use the same memory."},
    // pageable-transfer
    {.cause = Cause::kPageableMemory,
     .text = "Keep the host's data in memory that you allocate once with cudaMallocHost (cuMemAllocHost), or "
             "pin once with cudaHostRegister."},
    {.cause = Cause::kCanBeStaged, .fix = "transfers"},
    // rebuild
    {.cause = Cause::kSameSourceCompiledAgain,
     .text = "Load the module once, and keep it and its functions."},
    {.cause = Cause::kCompiledInEachProcess,
     .text = "Ship machine code for this GPU, as with nvcc -arch=native. Or give the processes one "
             "CUDA_CACHE_PATH, and fill it with one process first."},
    // repeated-upload
    {.cause = Cause::kSameBytesUploadedAgain,
     .text = "Upload them once and keep the allocation. If a kernel overwrites it, keep a second one and "
             "copy on the device; for a constant, use cudaMemset."},
    // round-trip
    {.cause = Cause::kRoundTripWithinApi,
     .text = "Hand the next kernel the same pointer, or copy with cudaMemcpyDeviceToDevice. If the host "
             "needs to see the data, keep the download and drop the upload, which saves about half as much."},
    {.cause = Cause::kRoundTripBetweenApis,
     .text = "The data only passes between {compute_api} and {graphics_api}. Register the object once with "
             "cudaGraphicsGLRegisterBuffer or cudaGraphicsGLRegisterImage, and map it."},
    // spin-wait
    {.cause = Cause::kDriverSpins,
     .text = "CUDA spins while it waits. To sleep, call cudaSetDeviceFlags(cudaDeviceScheduleBlockingSync) "
             "at the start (CU_CTX_SCHED_BLOCKING_SYNC); each wait then ends a little later."},
    {.cause = Cause::kLongWaits, .fix = "waits"},
    // tiny-launches
    {.cause = Cause::kTinyLaunches,
     .text = "Do more in each launch, or merge kernels that follow each other. If the same launches repeat, "
             "capture them once in a CUDA graph (cudaStreamBeginCapture), and launch that."},
    // tiny-transfers
    {.cause = Cause::kTinyWrites,
     .text =
         "Gather the data on the host and send it in one copy, or pass small values as kernel arguments."},
    {.cause = Cause::kBlockingTinyWrites,
     .text = "cudaMemcpy also waits for the earlier kernels: reset a value with cudaMemsetAsync."},
});

constexpr auto kCollectiveKernels = std::to_array<std::string_view>({"nccl", "nvshmem"});
constexpr auto kRetriedErrors = std::to_array<std::string_view>(
    {"CUDA_ERROR_NOT_INITIALIZED", "CUDA_ERROR_INVALID_CONTEXT", "CUDA_ERROR_CONTEXT_IS_DESTROYED"});

}  // namespace

findings::AdviceTable advice_table() {
  return {.api = "CUDA",
          .terms = {.released = "freed",
                    .queue = "stream",
                    .program = "module",
                    .work_item = "thread",
                    .work_group = "block",
                    .compiling = "Loading and compiling kernels",
                    .platform = "a GPU"},
          .entries = kAdviceEntries,
          .frameworks = frameworks(),
          .collective_kernels = kCollectiveKernels,
          .retried_errors = kRetriedErrors};
}

}  // namespace backstall::cuda
