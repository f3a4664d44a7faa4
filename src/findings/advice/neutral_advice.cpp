#include "findings/advice/neutral_advice.hpp"

namespace backstall::findings {

// NOLINTNEXTLINE(readability-function-size): the function is a table, with one entry for each cause.
std::string_view neutral_advice(Cause cause) {
  // With no default label, the compiler reports a cause that has no advice.
  switch (cause) {
    // allocation-churn
    case Cause::kMemoryChurn:
    case Cause::kKernelChurn:
    case Cause::kQueueChurn: return "Make them once, outside the loop, and reuse them.";
    case Cause::kPinnedMemoryChurn: return "Pinning memory is slow. Pin a few buffers once, and reuse them.";
    case Cause::kPoolGivesMemoryBack:
      return "The driver's pool gives its memory back between uses. Let it keep more, or reuse the memory "
             "yourself.";
    case Cause::kContextChurn:
      return "Make one context, and keep it for all the work. Its programs and buffers can then be kept too.";
    case Cause::kCanBePooled: return "";

    // channel-stall
    case Cause::kBottleneck:
      return "Cured, {channel} could carry up to {cured_rate} instead of {rate}, {speedup} times as much.";
    case Cause::kSlowMemoryPort:
      return "Read and write in long, aligned bursts, keep reused data on the chip, or use more banks.";
    case Cause::kSlowStage:
      return "Shorten its loop's initiation interval, move more in each item, or replicate it.";
    case Cause::kStageAtFullRate:
      return "It already moves an item in every cycle: move more in each item, or replicate it.";
    case Cause::kStageBelowFullRate:
      return "It takes {cycles} cycles for an item: shorten its loop's initiation interval, or replicate it.";
    case Cause::kEmulatedTimes:
      return "More depth would not make it faster. These times are the CPU's: on an FPGA another stage may "
             "be the slowest.";
    case Cause::kChannelsDeepEnough:
      return "More depth would not help: it only evens out bursts, and no channel loses time to those.";
    case Cause::kOnlyChannelsTooShallow: return "More depth there would help.";
    case Cause::kChannelsAlsoTooShallow:
      return "More depth would also help in {channels}, full and empty by turns.";
    case Cause::kUnequalItemCounts:
      return "Check that both loops make the same number of trips, and that the counters of both ends cover "
             "the same launches. Items that are left over go to the next launch, and missing ones hang the "
             "reader.";

    // channel-window
    case Cause::kUnequalWindows:
      return "On one window the writer moves {write_rate} and the reader {read_rate}, and the {stall} stall "
             "becomes {common_stall}.";
    case Cause::kLaunchedApart:
      return "{share} of {stage}'s window lies outside {other_stage}'s, and counts as stall if it waits "
             "there. Launch both kernels together, and this part goes.";
    case Cause::kAutorunWindow:
      return "{share} of {stage}'s window lies outside {other_stage}'s, and counts as stall if it waits "
             "there. An autorun kernel is counted from the programming of the FPGA or the last readout: read "
             "its counters just before and just after the launch, and the second readout has no such part.";
    case Cause::kStallFromMemory:
      return "{stall} of stall remains on the common window, so the channel really is {state}: a memory port "
             "is saturated, and stalls as well.";
    case Cause::kStallFromStage:
      return "{stall} of stall remains on the common window, so the channel really is {state}: a stage is "
             "slow, and shows no stall on its own ends.";
    case Cause::kDifferentLaunches:
      return "The ends did not move the same items, so their counters may cover different launches: profile "
             "a single one.";
    case Cause::kNoStallRemains:
      return "A slow stage or saturated memory would leave a stall on the common window, too.";

    // compile-time
    case Cause::kFirstBuild:
      return "Run it again: most drivers keep a cache on disk, so check that theirs is on and can be "
             "written. If you can change the program, save the binaries and load those, and build only the "
             "kernels that the run needs.";
    case Cause::kBinaryQuery:
      return "This driver compiles every kernel of a program when it is asked for the binary, as a program's "
             "own cache does. A second run should find that cache filled. If not, check that it can be "
             "written, or turn it off and leave caching to the driver.";
    case Cause::kCompiledAtFirstLaunch:
      return "This driver finishes compiling only at the first launch, and for some launch sizes again. "
             "Check that its cache on disk is on, keep to few work-group sizes, and launch each kernel once "
             "before time matters.";
    case Cause::kConstantInSource:
      return "Pass the value as an argument, and build once. No cache helps while each value makes a new "
             "source.";
    case Cause::kLateFrames: return "Do all compiling before the first frame, or on another thread.";

    // debug-build
    case Cause::kUnoptimisedKernel:
      return "Build with optimisation, or turn the program's debug mode off. The saving assumes that the "
             "kernels then run four times as fast.";
    case Cause::kErrorChecks:
      return "Each check waits for the driver's thread. Check once in a frame, or only in a debug build.";

    // deferred-free
    case Cause::kHeldByQueuedWork:
      return "Releasing an object that queued work uses is safe, but frees nothing until that work has "
             "ended. Reuse the object for the next pass, or wait for the work before you allocate again.";
    case Cause::kHeldByDriver:
      return "Releasing them is safe, but this driver does not give the memory back. Reuse the same storage "
             "for later passes. The driver's figure also counts other programs on the device.";

    // device-idle
    case Cause::kHostWorkAfterWait:
      return "The host's work lies between the wait and the next enqueue. Do it while the device runs: "
             "enqueue and flush first, work, and only then wait, with two sets of buffers if need be.";
    case Cause::kHostWorkOnSharedMemory:
      return "The commands use host memory, so keep the wait before the host touches that memory. Take turns "
             "between two sets of it, and let the host work on one while the device has the other.";
    case Cause::kWaitAfterEachCommand:
      return "An in-order queue keeps the order by itself. Enqueue them all, and wait once, where you need a "
             "result.";

    // driver-thread-spin
    case Cause::kPollsAfterAcquire:
      return "This driver keeps a thread polling for a while after each acquire of a shared object, so a "
             "steady frame rate keeps it awake for good. Acquire only when there is something new to draw.";
    case Cause::kPollsWhileWorkIsPending:
      return "Drivers keep such a thread polling while callbacks, non-blocking pageable copies or shared "
             "objects are outstanding. Use fewer of those, or look for a driver setting that makes it sleep.";
    case Cause::kLoopsOnYield: return "";

    // failed-call
    case Cause::kBuildFailed:
      return "Mend what the build log names. Many programs fall back to the CPU after this, without a word.";
    case Cause::kOutOfMemory:
      return "The device may have run out of memory, which drivers often report only at an object's first "
             "use. Give the program a smaller budget, or it may fall back to the CPU.";
    case Cause::kDeviceFault:
      return "An earlier command failed on the device, and this call is only the first to report it. All "
             "later work in its context fails too.";
    case Cause::kOtherError:
      return "Check the call's arguments against the error, and whether the program falls back to the CPU "
             "after it.";
    case Cause::kLoggedFallback:
      return "If memory ran out, leave the driver more headroom, so that the image is tiled sooner. "
             "`{command}` would show the call that failed.";

    // hidden-wait
    case Cause::kReleaseBlocks:
      return "This driver frees an object only once queued work has ended. Release it after your next wait, "
             "or keep it and reuse it.";
    case Cause::kCanBePostponed: return "";
    case Cause::kAllocationBlocks: return "Allocate before you enqueue the work, and reuse what you have.";
    case Cause::kCopyBlocks: return "This driver copies pageable memory inside the call. Use pinned memory.";
    case Cause::kLoadBlocks:
      return "This driver loads code only once running kernels have ended. Use each kernel once before the "
             "long work begins.";
    case Cause::kQueueIsFull:
      return "Keep fewer commands in flight: every few dozen launches, sleep until an earlier event has "
             "ended.";

    // interop-cost
    case Cause::kSeparateAcquires:
      return "Objects are acquired or released one by one ({extra_calls}): name them all in one call.";
    case Cause::kUnusedAcquire: return "An object was acquired and never used, {times}: leave it out.";
    case Cause::kCostlyAcquires:
      return "Hand over once a frame, and do the passes that follow each other in one API.";
    case Cause::kWaitsForTimerTick:
      return "The hand-overs end on the system timer's tick of {tick}, whenever they begin. Ask the system "
             "for a timer period of 1 ms while the program draws.";
    case Cause::kWaitsForDisplayFrame:
      return "The hand-overs end on the display's frame of {frame}, whenever they begin. Set the swap "
             "interval to 0, or hand over only once a frame.";
    case Cause::kWaitsForTickOrFrame:
      return "The hand-overs end on a fixed beat, which fits both the system timer's tick of {tick} and the "
             "display's frame of {frame}. This run cannot tell the two apart; backstall doctor changes one "
             "at a time, and says which is the cure.";
    case Cause::kTickCanBeShortened: return "";

    // launch-shape
    case Cause::kSmallGroups:
      return "Use a work-group size that is a multiple of {lanes}, such as 64 or 128.";
    case Cause::kGlobalSizeForcesGroups:
      return "Round the global size up to a multiple of 64, and let the extra work-items return at once.";
    case Cause::kFewGroups:
      return "A work-group runs on one compute unit. Cut the same work into more and smaller groups, of a "
             "multiple of {lanes}.";
    case Cause::kFewWorkItems:
      return "Give each work-item less to do and launch many more, or put several such launches into one. "
             "Work that is serial by nature runs faster on the host.";

    // leak
    case Cause::kLeakedEvents:
    case Cause::kLeakedSemaphores:
    case Cause::kLeakedMemory:
    case Cause::kLeakedTextures:
    case Cause::kLeakedRenderbuffers: return "Release each once you are done with it.";
    case Cause::kLeakedKernels:
    case Cause::kLeakedPrograms:
    case Cause::kLeakedQueues:
    case Cause::kLeakedContexts: return "Make one and reuse it, or release each once you are done with it.";
    case Cause::kObjectHoldsContext:
      return "Release that object too: a context, and the driver's memory for it, lives as long as any of "
             "its objects.";

    // memory-held
    case Cause::kHeldLongerThanNeeded:
      return "Make each object just before its first use and release it after its last, or let passes share "
             "their temporary buffers.";
    case Cause::kTinyBuffers:
      return "Put them into a few large buffers, and address each by its offset. A pool should limit the "
             "number of its buffers, and not only their bytes.";

    // needless-copy
    case Cause::kDeviceSharesHostMemory:
      return "Map the buffers, and let the host write and read its data there in place.";

    // pageable-transfer
    case Cause::kPageableMemory: return "Keep the host's data in pinned memory that you allocate once.";
    case Cause::kCanBeStaged: return "";
    case Cause::kPageFaults: return "Reuse destinations too: the first touch of a page is slow.";

    // rebuild
    case Cause::kSameSourceCompiledAgain:
      return "Keep the compiled program, and make further kernels from it.";
    case Cause::kCompiledInEachProcess:
      return "Let one process build and save the binary before the others start, and let those load it. Or "
             "turn the driver's cache on disk on, and fill it with one process first.";

    // repeated-download
    case Cause::kSameBytesDownloadedAgain:
      return "Keep the host's copy, and read again only after the device has changed the data. If the host "
             "needs only a part, read only that.";

    // repeated-upload
    case Cause::kSameBytesUploadedAgain:
      return "Upload them once and keep the buffer. If a kernel overwrites it, keep a second one and copy on "
             "the device; for a constant, use a fill or a clear.";

    // round-trip
    case Cause::kRoundTripWithinApi:
      return "Hand the next kernel the same object, or copy on the device. If the host needs to see the "
             "data, keep the read and drop the write, which saves about half as much.";
    case Cause::kRoundTripBetweenApis:
      return "The data only passes between {compute_api} and {graphics_api}. Share the object.";

    // spin-wait
    case Cause::kDriverSpins:
      return "This driver spins while it waits. Ask it whether the work has ended, and sleep in between.";
    case Cause::kProgramSpins:
      return "The loop follows that line. Sleep between its polls, for a few percent of the time that the "
             "work takes.";
    case Cause::kLongWaits: return "";
    case Cause::kShortWaits:
      return "These waits are so short that sleeping in them would cost time, so wait less often if you can.";
    case Cause::kLoggedSpin:
      return "A log has only the whole process's CPU time, and cannot prove a spin; `{command}` would.";

    // tile-overlap
    case Cause::kTiledForLackOfMemory:
      return "With {untiled_bytes} of device memory instead of {bytes} it would need no tiles.";
    case Cause::kTiledInUnknownMemory: return "With {ratio} times the memory it would need no tiles.";
    case Cause::kPoorTileLayout:
      return "In the same memory, {grid} tiles of {tile} would do {work_ratio} times the work.";
    case Cause::kOverlapComputedTwice:
      return "To compute nothing twice, carry each pass's edge over to the next tile.";

    // tiny-launches
    case Cause::kTinyLaunches:
      return "Do more in each launch: cover many items with one, merge kernels that follow each other, or "
             "move the loop into the kernel.";

    // tiny-transfers
    case Cause::kTinyReads:
      return "Read many values in one transfer. If the host checks a value after every step, check less "
             "often, or keep that logic on the device.";
    case Cause::kTinyWrites:
      return "Gather the data on the host and send it in one transfer, or pass small values as arguments.";
    case Cause::kBlockingTinyWrites:
      return "A blocking write also drains the queue: reset a value with a fill, or do not block.";
  }
  return "";
}

}  // namespace backstall::findings
