// The causes that a rule can give for a finding. Advice is looked up by cause and API.

#pragma once

#include <cstdint>
#include <string>
#include <utility>
#include <vector>

namespace backstall::findings {

// Each cause belongs to one finding, whose id stands above it.
enum class Cause : std::uint8_t {
  // allocation-churn
  kMemoryChurn,
  kPinnedMemoryChurn,
  kPoolGivesMemoryBack,
  kKernelChurn,
  kContextChurn,
  kQueueChurn,
  kCanBePooled,  // Also of hidden-wait.
  // channel-stall
  kBottleneck,
  kSlowMemoryPort,
  kSlowStage,  // The number of cycles that it takes for an item is unknown.
  kStageAtFullRate,
  kStageBelowFullRate,
  kEmulatedTimes,
  kChannelsDeepEnough,
  kOnlyChannelsTooShallow,
  kChannelsAlsoTooShallow,
  kUnequalItemCounts,
  // channel-window
  kUnequalWindows,
  kLaunchedApart,
  kAutorunWindow,
  kStallFromMemory,
  kStallFromStage,
  kDifferentLaunches,
  kNoStallRemains,
  // compile-time
  kFirstBuild,
  kBinaryQuery,
  kCompiledAtFirstLaunch,
  kConstantInSource,
  kLateFrames,
  // debug-build
  kUnoptimisedKernel,
  kErrorChecks,
  // deferred-free
  kHeldByQueuedWork,
  kHeldByDriver,
  // device-idle
  kHostWorkAfterWait,
  kHostWorkOnSharedMemory,
  kWaitAfterEachCommand,
  // driver-thread-spin
  kPollsAfterAcquire,
  kPollsWhileWorkIsPending,
  kLoopsOnYield,
  // failed-call
  kBuildFailed,
  kOutOfMemory,
  kDeviceFault,
  kOtherError,
  kLoggedFallback,
  // hidden-wait
  kReleaseBlocks,
  kCanBePostponed,
  kAllocationBlocks,
  kCopyBlocks,
  kLoadBlocks,
  kQueueIsFull,
  // interop-cost
  kSeparateAcquires,
  kUnusedAcquire,
  kCostlyAcquires,
  kWaitsForTimerTick,
  kTickCanBeShortened,
  kWaitsForDisplayFrame,
  kWaitsForTickOrFrame,
  // launch-shape
  kSmallGroups,
  kGlobalSizeForcesGroups,
  kFewGroups,
  kFewWorkItems,
  // leak
  kLeakedEvents,
  kLeakedSemaphores,
  kLeakedMemory,
  kLeakedTextures,
  kLeakedRenderbuffers,
  kLeakedKernels,
  kLeakedPrograms,
  kLeakedQueues,
  kLeakedContexts,
  kObjectHoldsContext,
  // memory-held
  kHeldLongerThanNeeded,
  kTinyBuffers,
  // needless-copy
  kDeviceSharesHostMemory,
  // pageable-transfer
  kPageableMemory,
  kCanBeStaged,
  kPageFaults,
  // rebuild
  kSameSourceCompiledAgain,
  kCompiledInEachProcess,
  // repeated-download
  kSameBytesDownloadedAgain,
  // repeated-upload
  kSameBytesUploadedAgain,
  // round-trip
  kRoundTripWithinApi,
  kRoundTripBetweenApis,
  // spin-wait
  kDriverSpins,
  kProgramSpins,
  kLongWaits,
  kShortWaits,
  kLoggedSpin,
  // tile-overlap
  kTiledForLackOfMemory,
  kTiledInUnknownMemory,
  kPoorTileLayout,
  kOverlapComputedTwice,
  // tiny-launches
  kTinyLaunches,
  // tiny-transfers
  kTinyReads,
  kTinyWrites,
  kBlockingTinyWrites,
};

// One cause of a finding, as a rule reports it.
struct Diagnosis {
  Cause cause{};
  std::string api;  // The name of the API whose advice applies; empty if none does.
  // What the advice quotes: {"count", "3 times"} replaces "{count}" in its text.
  std::vector<std::pair<const char*, std::string>> values;
  std::string system;  // The name of the run's system, for a cause whose advice depends on it.
};

}  // namespace backstall::findings
