#include "backends/opengl/advice/advice.hpp"

#include <array>

namespace backstall::opengl {
namespace {

using findings::Cause;

constexpr auto kAdviceEntries = std::to_array<findings::AdviceEntry>({
    // allocation-churn
    {.cause = Cause::kMemoryChurn,
     .text = "Make them once, outside the loop, and reuse them. Where you orphan a buffer so as not to wait "
             "for it, take turns among a few, with a fence for each."},
    // compile-time
    {.cause = Cause::kCompiledAtFirstLaunch,
     .text =
         "This driver finishes compiling a shader only at its first draw or dispatch. Check that its shader "
         "cache is on, and use each program once, with the state that it will have, while loading."},
    {.cause = Cause::kConstantInSource,
     .text =
         "Pass the value as a uniform, and build once. No cache helps while each value makes a new source."},
    // debug-build
    {.cause = Cause::kUnoptimisedKernel,
     .text = "Take #pragma optimize(off) out of the shader. The saving assumes that it then runs four times "
             "as fast, but some drivers ignore the pragma."},
    {.cause = Cause::kErrorChecks,
     .text = "Each check waits for the driver's thread. Check once in a frame, or have errors reported to a "
             "glDebugMessageCallback. If you cannot change the program, turn its debug mode or the driver's "
             "threading off."},
    // deferred-free
    {.cause = Cause::kHeldByQueuedWork,
     .text = "Orphaning or deleting a buffer straight after the dispatch that reads it is safe, but frees "
             "nothing until that work has ended. Reuse its storage for a later pass, behind a "
             "glMemoryBarrier."},
    {.cause = Cause::kHeldByDriver,
     .text = "Letting go of them is safe, but this driver does not give the memory back, even after "
             "glFinish. Reuse the same storage for later passes. The driver's figure also counts other "
             "programs on the device."},
    // driver-thread-spin
    {.cause = Cause::kPollsWhileWorkIsPending,
     .text = "Drivers keep such a thread polling while event callbacks, non-blocking pageable copies or "
             "shared GL objects are outstanding. Use fewer of those, or look for a driver setting that makes "
             "it sleep."},
    // hidden-wait
    {.cause = Cause::kReleaseBlocks,
     .text = "Delete the object after your next wait, or keep it and reuse it."},
    {.cause = Cause::kAllocationBlocks,
     .text = "Allocate before you dispatch the work, and reuse what you have."},
    {.cause = Cause::kCopyBlocks,
     .text = "Write to another object meanwhile: take turns among two or three, with a fence for each."},
    {.cause = Cause::kQueueIsFull,
     .text = "Keep less work in flight: put a fence behind every few dozen commands, and sleep until an "
             "earlier one has passed."},
    // launch-shape
    {.cause = Cause::kSmallGroups,
     .text = "Give the shader a local size that is a multiple of {lanes}, such as local_size_x = 64, and "
             "dispatch fewer groups."},
    // leak
    {.cause = Cause::kLeakedEvents, .text = "Call glDeleteSync on each once you are done with it."},
    {.cause = Cause::kLeakedMemory, .text = "Call glDeleteBuffers on each once you are done with it."},
    {.cause = Cause::kLeakedTextures, .text = "Call glDeleteTextures on each once you are done with it."},
    {.cause = Cause::kLeakedRenderbuffers,
     .text = "Call glDeleteRenderbuffers on each once you are done with it."},
    {.cause = Cause::kLeakedPrograms,
     .text = "Link each program once and reuse it, or call glDeleteProgram once you are done with it."},
    // needless-copy
    {.cause = Cause::kDeviceSharesHostMemory,
     .text = "Map each buffer once, with GL_MAP_PERSISTENT_BIT, and let the host write and read its data "
             "there in place, behind a fence."},
    // rebuild
    {.cause = Cause::kSameSourceCompiledAgain,
     .text = "Keep the linked program, and switch to it with glUseProgram. For a context that cannot share "
             "it, pass on its binary."},
    // spin-wait
    {.cause = Cause::kDriverSpins,
     .text =
         "This driver spins while it waits. Put a fence behind the work and flush, then poll it with a "
         "timeout of 0. In between, sleep on a high-resolution waitable timer, as Sleep(1) can take 15.6 ms.",
     .system = "Windows"},
    {.cause = Cause::kDriverSpins,
     .text = "This driver spins while it waits. Put a fence behind the work and flush, then poll it with a "
             "timeout of 0 and sleep in between."},
    {.cause = Cause::kLongWaits, .fix = "waits"},
    // tiny-launches
    {.cause = Cause::kTinyLaunches,
     .text = "Do more in each call: put geometry that shares its state into one draw, use instancing or "
             "glMultiDraw*, and cover many items with one dispatch."},
    // tiny-transfers
    {.cause = Cause::kTinyReads,
     .text = "Read the whole rectangle or range in one call, and pick the values out on the host."},
    {.cause = Cause::kTinyWrites,
     .text = "Gather the data for many draws in one buffer or image, upload it once, and give each draw its "
             "offset."},
});

}  // namespace

findings::AdviceTable advice_table() {
  return {.api = "OpenGL",
          .terms = {.released = "orphaned or deleted", .event = "fence", .wait_field = "gl_wait_s"},
          .entries = kAdviceEntries};
}

}  // namespace backstall::opengl
