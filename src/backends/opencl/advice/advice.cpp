#include "backends/opencl/advice/advice.hpp"

#include <array>

namespace backstall::opencl {
namespace {

using findings::Cause;

constexpr auto kAdviceEntries = std::to_array<findings::AdviceEntry>({
    // allocation-churn
    {.cause = Cause::kCanBePooled, .fix = "pool"},
    // channel-window
    {.cause = Cause::kAutorunWindow,
     .text = "{share} of {stage}'s window lies outside {other_stage}'s, and counts as stall if it waits "
             "there. An autorun kernel is counted from the programming of the FPGA or the last readout: call "
             "clGetProfileDataDeviceIntelFPGA just before and just after the launch, and the second readout "
             "has no such part."},
    // compile-time
    {.cause = Cause::kConstantInSource,
     .text = "Pass the value as a kernel argument, and build once. No cache helps while each value makes a "
             "new source or a new -D option."},
    // debug-build
    {.cause = Cause::kUnoptimisedKernel,
     .text = "Take -cl-opt-disable or -O0 out of the build options, or turn the program's debug mode off. "
             "The saving assumes that the kernels then run four times as fast."},
    // driver-thread-spin
    {.cause = Cause::kPollsAfterAcquire,
     .text = "This driver keeps a thread polling for a while after each acquire of an OpenGL object, so a "
             "steady frame rate keeps it awake for good. Acquire only when there is something new to draw."},
    {.cause = Cause::kPollsWhileWorkIsPending,
     .text = "Drivers keep such a thread polling while event callbacks, non-blocking pageable copies or "
             "shared GL objects are outstanding. Use fewer of those, or look for a driver setting that makes "
             "it sleep."},
    {.cause = Cause::kLoopsOnYield, .fix = "waits"},
    // hidden-wait
    {.cause = Cause::kCanBePostponed, .fix = "releases"},
    {.cause = Cause::kCopyBlocks,
     .text = "This driver copies pageable memory inside the call. Use memory mapped from a "
             "CL_MEM_ALLOC_HOST_PTR buffer."},
    {.cause = Cause::kQueueIsFull, .fix = "waits"},
    // interop-cost
    {.cause = Cause::kCostlyAcquires,
     .text = "Hand over once a frame, and do the passes that follow each other in one API. backstall doctor "
             "tells whether this driver's cost is a copy, which smaller objects cut, or a fixed tick."},
    {.cause = Cause::kWaitsForTimerTick,
     .text = "The hand-overs end on the system timer's tick of {tick}, whenever they begin. Call "
             "timeBeginPeriod(1) while the program draws; backstall doctor tells whether that cures it."},
    {.cause = Cause::kTickCanBeShortened, .fix = "timer"},
    {.cause = Cause::kWaitsForDisplayFrame,
     .text = "The hand-overs end on the display's frame of {frame}, whenever they begin. Hand over only once "
             "a frame, or call wglSwapIntervalEXT(0); backstall doctor tells whether that cures it."},
    // leak
    {.cause = Cause::kLeakedEvents,
     .text = "Call clReleaseEvent on each once you are done with it. Where you need no event, pass a null "
             "pointer for it."},
    {.cause = Cause::kLeakedSemaphores,
     .text = "Call clReleaseSemaphoreKHR on each once you are done with it."},
    {.cause = Cause::kLeakedMemory, .text = "Call clReleaseMemObject on each once you are done with it."},
    {.cause = Cause::kLeakedKernels,
     .text = "Make one and reuse it, or call clReleaseKernel on each once you are done with it."},
    {.cause = Cause::kLeakedPrograms,
     .text = "Make one and reuse it, or call clReleaseProgram on each once you are done with it."},
    {.cause = Cause::kLeakedQueues,
     .text = "Make one and reuse it, or call clReleaseCommandQueue on each once you are done with it."},
    {.cause = Cause::kLeakedContexts,
     .text = "Make one and reuse it, or call clReleaseContext on each once you are done with it."},
    // needless-copy
    {.cause = Cause::kDeviceSharesHostMemory,
     .text = "Make the buffers with CL_MEM_ALLOC_HOST_PTR or CL_MEM_USE_HOST_PTR, and use clEnqueueMapBuffer "
             "in place of reads and writes, so that the host works on the data where it is."},
    // pageable-transfer
    {.cause = Cause::kPageableMemory,
     .text = "Keep the host's data in memory that you map once from a CL_MEM_ALLOC_HOST_PTR buffer."},
    {.cause = Cause::kCanBeStaged, .fix = "transfers"},
    // rebuild
    {.cause = Cause::kSameSourceCompiledAgain,
     .text = "Keep the cl_program and its context, and make further kernels from it. For another context or "
             "an equal device, "
             "pass on its binary."},
    // round-trip
    {.cause = Cause::kRoundTripBetweenApis,
     .text = "The data only passes between {compute_api} and {graphics_api}. Share the object "
             "(cl_khr_gl_sharing).",
     .system = "Windows"},
    {.cause = Cause::kRoundTripBetweenApis,
     .text = "The data only passes between {compute_api} and {graphics_api}. Share the object "
             "(cl_khr_gl_sharing); where the driver refuses that, backstall fix --with sharing provides it."},
    // spin-wait
    {.cause = Cause::kDriverSpins,
     .text =
         "This driver spins while it waits. Flush the queue, then poll an event's status. In between, sleep "
         "on a high-resolution waitable timer, as Sleep(1) can take 15.6 ms.",
     .system = "Windows"},
    {.cause = Cause::kDriverSpins,
     .text = "This driver spins while it waits. Flush the queue, then poll an event's status and sleep in "
             "between. Avoid event callbacks: some drivers spin for those too."},
    {.cause = Cause::kLongWaits, .fix = "waits"},
    {.cause = Cause::kLoggedSpin, .fix = "waits"},
});

}  // namespace

findings::AdviceTable advice_table() { return {.api = "OpenCL", .entries = kAdviceEntries}; }

}  // namespace backstall::opencl
