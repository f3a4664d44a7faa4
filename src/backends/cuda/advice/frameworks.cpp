#include "backends/cuda/advice/frameworks.hpp"

#include <array>

namespace backstall::cuda {
namespace {

using findings::AdviceEntry;
using findings::Cause;
using findings::Framework;

constexpr std::string_view kTorchIdle =
    "The host's work begins only when the GPU has finished: .item(), .cpu(), printing a tensor and a "
    "blocking .to(device) all wait for it. Read results less often or a step later, upload with "
    "non_blocking=True from pinned memory, and prepare batches in a DataLoader with num_workers.";
constexpr std::string_view kTorchCache =
    "PyTorch's cache keeps giving its memory back. Take torch.cuda.empty_cache() out of the loop. If there "
    "is none, memory is short: use smaller batches, or set PYTORCH_CUDA_ALLOC_CONF=expandable_segments:True.";
constexpr std::string_view kTorchLoading =
    "PyTorch loads each kernel when it is first used, once in each process. Warm up before time matters, and "
    "keep the process for further work. If this takes many seconds, check that torch.cuda.get_arch_list() "
    "has this GPU.";

constexpr auto kTorchEntries = std::to_array<AdviceEntry>({
    {Cause::kMemoryChurn, kTorchCache},
    {Cause::kPoolGivesMemoryBack, kTorchCache},
    {Cause::kReleaseBlocks, kTorchCache},
    {Cause::kAllocationBlocks,
     "PyTorch's cache had to grow while the GPU worked. Warm up with the largest shapes first, and do not "
     "call torch.cuda.empty_cache() in the loop."},
    {Cause::kFirstBuild, kTorchLoading},
    {Cause::kCompiledAtFirstLaunch, kTorchLoading},
    {Cause::kHostWorkAfterWait, kTorchIdle},
    {Cause::kHostWorkOnSharedMemory, kTorchIdle},
    {Cause::kWaitAfterEachCommand,
     "PyTorch keeps the order by itself. Take torch.cuda.synchronize() out of the loop, and time with "
     "torch.cuda.Event."},
    {Cause::kOutOfMemory,
     "PyTorch found no memory even after it had emptied its cache. Use smaller batches, mixed precision, or "
     "torch.no_grad() where you need no gradients; torch.cuda.memory_summary() tells what it held."},
    {Cause::kDeviceFault,
     "An earlier kernel failed on the GPU, often from an index out of range, and all later calls fail too. "
     "With CUDA_LAUNCH_BLOCKING=1 the traceback shows its line."},
    {Cause::kCopyBlocks,
     "non_blocking=True helps only with a pinned tensor: use pin_memory=True in the DataLoader, or where you "
     "make the tensor."},
    {Cause::kQueueIsFull,
     "The host is far ahead of the GPU, which costs a core but no time. Record a "
     "torch.cuda.Event(blocking=True) in each step, and synchronize() on that of the step before."},
    {Cause::kPageableMemory,
     "Keep host tensors pinned: use pin_memory=True in the DataLoader or where you make them, and upload "
     "with .to(device, non_blocking=True). In place of .cpu(), copy_() into a pinned tensor that you keep."},
    {Cause::kPageFaults, "Each new host tensor, as from .cpu(), is also slow at its first touch."},
    {Cause::kSameBytesDownloadedAgain, "Call .cpu() once and keep the result, until the tensor changes."},
    {Cause::kSameBytesUploadedAgain,
     "Move the tensor with .to(device) once, outside the loop, or make it there with device=. For a module's "
     "constant, use register_buffer."},
    {Cause::kRoundTripWithinApi,
     "Keep the tensor on the GPU, and drop the .cpu() or .numpy() and the .to(device) that follows. Another "
     "library can take it through DLPack."},
    {Cause::kDriverSpins,
     "CUDA spins while .item(), .cpu() or torch.cuda.synchronize() waits. To sleep, first record a "
     "torch.cuda.Event(blocking=True) and synchronize() on that."},
    {Cause::kTinyLaunches,
     "Each tensor operation is a launch. Use larger batches, or whole-tensor operations in place of a Python "
     "loop. Or replay the step as a CUDA graph, with torch.compile(mode=\"reduce-overhead\") or "
     "torch.cuda.graph."},
    {Cause::kTinyReads,
     "Each .item(), .tolist() or if on a GPU tensor waits for the GPU and copies. In a loop, keep the values "
     "there, as with total += loss.detach(), and read them once, or every so many steps."},
    {Cause::kTinyWrites,
     "Each torch.tensor(..., device=) or .to(device) of a few values is a copy. Make such tensors once, "
     "outside the loop, stack them before the upload, or pass Python numbers."},
    {Cause::kBlockingTinyWrites, "Without non_blocking=True, each also waits for the GPU."},
});

constexpr std::string_view kCupyIdle =
    "The host's work begins only when the GPU has finished: .get(), cupy.asnumpy() and float() all wait for "
    "it. Start the next step's operations first, and read this step's result afterwards.";
constexpr std::string_view kCupyCache =
    "CuPy's memory pool keeps giving its memory back. Take free_all_blocks() out of the loop, and leave the "
    "pool on. If it is on, memory is short.";
constexpr std::string_view kCupyLoading =
    "CuPy compiles each kernel at its first use, and keeps it on disk. Run again, and check that "
    "CUPY_CACHE_DIR can be written and lasts.";

constexpr auto kCupyEntries = std::to_array<AdviceEntry>({
    {Cause::kMemoryChurn, kCupyCache},
    {Cause::kReleaseBlocks, kCupyCache},
    {Cause::kFirstBuild, kCupyLoading},
    {Cause::kCompiledAtFirstLaunch, kCupyLoading},
    {Cause::kHostWorkAfterWait, kCupyIdle},
    {Cause::kHostWorkOnSharedMemory, kCupyIdle},
    {Cause::kWaitAfterEachCommand, "CuPy keeps the order by itself. Take synchronize() out of the loop."},
    {Cause::kOutOfMemory,
     "CuPy found no memory even after it had emptied its pool. Work on smaller parts, drop arrays that you "
     "no longer need, and use out= in place of temporaries."},
    {Cause::kCopyBlocks,
     "A copy is asynchronous only with pinned memory: make the NumPy array with cupyx.empty_pinned()."},
    {Cause::kQueueIsFull,
     "The host is far ahead of the GPU, which costs a core but no time. Record a cupy.cuda.Event(block=True) "
     "in each step, and synchronize() on that of the step before."},
    {Cause::kPageableMemory,
     "Make the NumPy arrays once with cupyx.empty_pinned(), upload with array.set(pinned), and download with "
     "array.get(out=pinned)."},
    {Cause::kPageFaults, "Each new array, as from a plain .get(), is also slow at its first touch."},
    {Cause::kSameBytesDownloadedAgain, "Call .get() once and keep the result, until the array changes."},
    {Cause::kSameBytesUploadedAgain, "Call cupy.asarray() once, outside the loop, and keep the array."},
    {Cause::kRoundTripWithinApi,
     "Keep the array on the GPU, and drop the .get() and the cupy.asarray() that follows. Another library "
     "can take it through DLPack."},
    {Cause::kDriverSpins,
     "CUDA spins while .get() or synchronize() waits. To sleep, first record a cupy.cuda.Event(block=True) "
     "and synchronize() on that."},
    {Cause::kTinyLaunches,
     "Each array operation is a launch. Work on whole arrays in place of a Python loop, merge operations "
     "with cupy.fuse or an ElementwiseKernel, or replay them as a CUDA graph (Stream.begin_capture)."},
    {Cause::kTinyReads,
     "Each .item(), float() or if on a CuPy array waits for the GPU and copies. In a loop, keep the values "
     "in an array, and read it once, or every so many steps."},
    {Cause::kTinyWrites,
     "Each cupy.asarray() of a few values is a copy. Gather them in NumPy and upload once, or pass Python "
     "numbers."},
});

constexpr std::string_view kJaxLoading =
    "JAX compiles a function for each new shape and static argument. Keep to few of those, and set "
    "jax_compilation_cache_dir to keep the results between runs.";

constexpr auto kJaxEntries = std::to_array<AdviceEntry>({
    {Cause::kMemoryChurn,
     "JAX is allocating each array from the driver. Unset XLA_PYTHON_CLIENT_ALLOCATOR=platform, so that it "
     "keeps a pool."},
    {Cause::kFirstBuild, kJaxLoading},
    {Cause::kCompiledAtFirstLaunch, kJaxLoading},
    {Cause::kSameSourceCompiledAgain,
     "Call jax.jit once, outside the loop, and keep the function that it returns."},
    {Cause::kOutOfMemory,
     "JAX takes most of the GPU's memory as it starts. If other processes need some, lower "
     "XLA_PYTHON_CLIENT_MEM_FRACTION, or set XLA_PYTHON_CLIENT_PREALLOCATE=false."},
    {Cause::kCopyBlocks,
     "JAX copies NumPy arrays, which are pageable. Keep the data on the GPU as JAX arrays, and convert only "
     "final results."},
    {Cause::kPageableMemory,
     "NumPy arrays are pageable. Keep the data on the GPU between steps, or in host arrays with "
     "memory_kind=\"pinned_host\"."},
    {Cause::kPageFaults, "Each new array, as from numpy.asarray(), is also slow at its first touch."},
    {Cause::kSameBytesUploadedAgain,
     "A NumPy argument is uploaded at every call. Call jax.device_put() once, and pass its result."},
    {Cause::kRoundTripWithinApi,
     "Pass the JAX array on, without numpy.asarray() or jax.device_get() in between."},
    {Cause::kDriverSpins, "CUDA spins while JAX waits for the GPU."},
    {Cause::kTinyLaunches,
     "Put the whole step under jax.jit, and replace Python loops by jax.vmap or jax.lax.scan."},
    {Cause::kTinyReads,
     "Each float(), .item() or if on a JAX array waits for the GPU and copies. Collect the values and call "
     "jax.device_get() once, or move the test into jax.lax.while_loop."},
    {Cause::kTinyWrites,
     "Each Python number or small NumPy argument is a copy. Keep such values on the GPU, or move the loop "
     "into jax.lax.scan."},
});

constexpr std::string_view kNumbaArrays =
    "A NumPy array that is passed to a kernel is allocated, uploaded and downloaded at every launch. Call "
    "cuda.to_device() or cuda.device_array() once, pass that, and copy_to_host() only the result.";
constexpr std::string_view kNumbaLoading =
    "Numba compiles a kernel at its first launch in each process. Use @cuda.jit(cache=True).";

constexpr auto kNumbaEntries = std::to_array<AdviceEntry>({
    {Cause::kMemoryChurn, kNumbaArrays},
    {Cause::kReleaseBlocks,
     "Freeing a device array waits for the GPU. Make the arrays outside the loop, or put it in "
     "cuda.defer_cleanup()."},
    {Cause::kSameBytesUploadedAgain, kNumbaArrays},
    {Cause::kSameBytesDownloadedAgain, kNumbaArrays},
    {Cause::kRoundTripWithinApi, kNumbaArrays},
    {Cause::kFirstBuild, kNumbaLoading},
    {Cause::kCompiledAtFirstLaunch, kNumbaLoading},
    {Cause::kSameSourceCompiledAgain,
     "Define the kernel once, outside the function or loop that launches it."},
    {Cause::kUnoptimisedKernel,
     "Take debug=True and opt=False out of @cuda.jit. The saving assumes that the kernels then run four "
     "times as fast."},
    {Cause::kWaitAfterEachCommand,
     "A stream keeps the order by itself. Take cuda.synchronize() out of the loop."},
    {Cause::kCopyBlocks,
     "A copy with stream= is asynchronous only with pinned memory: make the host's array with "
     "cuda.pinned_array()."},
    {Cause::kLeakedMemory,
     "A device array is freed once nothing refers to it. Look for a list or a cache that keeps them."},
    {Cause::kPageableMemory,
     "Make the host's arrays once with cuda.pinned_array(), and pass the destination to copy_to_host()."},
    {Cause::kDriverSpins, "CUDA spins while cuda.synchronize() or a copy waits."},
    {Cause::kTinyLaunches,
     "Do more in each launch: cover many items with one grid, or move the Python loop into the kernel."},
    {Cause::kTinyReads,
     "Each element that Python reads from a device array is a copy. Call copy_to_host() once, and index its "
     "result."},
    {Cause::kTinyWrites,
     "Fill a NumPy array and call cuda.to_device() once, or pass small values as arguments."},
});

constexpr auto kTensorFlowEntries = std::to_array<AdviceEntry>({
    {Cause::kOutOfMemory,
     "TensorFlow takes nearly all of the GPU's memory as it starts. If other processes need some, set "
     "TF_FORCE_GPU_ALLOW_GROWTH=true."},
    {Cause::kTinyLaunches,
     "Use larger batches, or let XLA merge the operations with tf.function(jit_compile=True)."},
    {Cause::kTinyReads,
     "Each .numpy() of a GPU tensor waits for the GPU and copies. Collect the values there, and read them "
     "once."},
});

using Mark = std::string_view;
constexpr auto kCupyRawMarks = std::to_array<Mark>({"/cupy/_core/raw.", "/cupyx/jit/"});
// A RawKernel calls this module through the interpreter, and a recorded stack leaves out what lies beyond
// that.
constexpr auto kCupyFunctionMarks = std::to_array<Mark>({"/cupy/cuda/function."});
constexpr auto kNumbaMarks = std::to_array<Mark>({"/numba/cuda/"});
constexpr auto kPyCudaMarks = std::to_array<Mark>({"-packages/pycuda/"});
constexpr auto kTorchMarks =
    std::to_array<Mark>({"-packages/torch/", "/libtorch", "/libc10", "/torchinductor_", "at::native::"});
constexpr auto kJaxMarks = std::to_array<Mark>({"-packages/jax/", "/jaxlib/", "/jax_plugins/", "/jax_cuda"});
constexpr auto kCupyMarks = std::to_array<Mark>({"-packages/cupy", "/cupy/_core/", "cupy_"});
constexpr auto kTensorFlowMarks = std::to_array<Mark>({"-packages/tensorflow/", "/libtensorflow"});
constexpr auto kCachingMarks = std::to_array<Mark>(
    {"/libnccl", "ncclDevKernel", "ncclKernel", "/libnvshmem", "/libonnxruntime", "-packages/onnxruntime/",
     "/libnvinfer", "/libggml", "ggml_cuda_", "/librmm", "rmm::mr::", "-packages/paddle/", "/libmxnet",
     "/libafcuda", "CachingDeviceAllocator::", "thrust::mr::"});
constexpr auto kLibraryMarks =
    std::to_array<Mark>({"/libcublas",   "/libcudnn",       "/libcufft",         "/libcurand",
                         "/libcusolver", "/libcusparse",    "/libcutensor",      "/libnpp",
                         "/libnvjpeg",   "/libopencv_cuda", "-packages/triton/", "__triton_launcher",
                         "cub::",        "thrust::",        "cutlass",           "cublas",
                         "cudnn",        "cufft",           "cusparse",          "cusolver"});

constexpr auto kFrameworks = std::to_array<Framework>({
    {"CuPy", kCupyRawMarks, Framework::kCaches | Framework::kRunsUsersKernels, kCupyEntries},
    {"CuPy", kCupyFunctionMarks,
     Framework::kCaches | Framework::kRunsUsersKernels | Framework::kIsCalledDirectly, kCupyEntries},
    {"Numba", kNumbaMarks, Framework::kRunsUsersKernels, kNumbaEntries},
    {"PyCUDA", kPyCudaMarks, Framework::kRunsUsersKernels},
    {"PyTorch", kTorchMarks, Framework::kCaches, kTorchEntries,
     "torch.cuda.max_memory_allocated() gives the tensors' own peak."},
    {"JAX", kJaxMarks, Framework::kCaches, kJaxEntries,
     "A device's memory_stats() gives the arrays' own peak."},
    {"CuPy", kCupyMarks, Framework::kCaches, kCupyEntries,
     "The memory pool's used_bytes() gives what the arrays take."},
    {"TensorFlow", kTensorFlowMarks, Framework::kCaches, kTensorFlowEntries,
     "tf.config.experimental.get_memory_info() gives the tensors' own peak."},
    {"A library", kCachingMarks, Framework::kCaches},
    {"A library", kLibraryMarks},
});

}  // namespace

std::span<const Framework> frameworks() { return kFrameworks; }

}  // namespace backstall::cuda
