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
    // deferred-free
    {.cause = Cause::kHeldByQueuedWork,
     .text = "Orphaning or deleting a buffer straight after the dispatch that reads it is safe, but frees "
             "nothing until that work has ended. Reuse its storage for a later pass, behind a "
             "glMemoryBarrier, as backstall::Scratch does (docs/library.md)."},
    {.cause = Cause::kHeldByDriver,
     .text = "Letting go of them is safe, but this driver does not give the memory back, even after "
             "glFinish. Reuse the same storage for later passes. backstall::Scratch does that, and can give "
             "memory back (docs/library.md). The driver's figure also counts other programs on the device."},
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
    // leak
    {.cause = Cause::kLeakedEvents, .text = "Call glDeleteSync on each once you are done with it."},
    {.cause = Cause::kLeakedMemory, .text = "Call glDeleteBuffers on each once you are done with it."},
    {.cause = Cause::kLeakedTextures, .text = "Call glDeleteTextures on each once you are done with it."},
    {.cause = Cause::kLeakedRenderbuffers,
     .text = "Call glDeleteRenderbuffers on each once you are done with it."},
    // spin-wait
    {.cause = Cause::kDriverSpins,
     .text = "This driver spins while it waits. Put a fence behind the work and flush, then poll it with a "
             "timeout of 0 and sleep in between.",
     .fix = "waits"},
});

}  // namespace

findings::AdviceTable advice_table() {
  return {.api = "OpenGL",
          .terms = {.released = "orphaned or deleted", .event = "fence", .wait_field = "gl_wait_s"},
          .entries = kAdviceEntries};
}

}  // namespace backstall::opengl
