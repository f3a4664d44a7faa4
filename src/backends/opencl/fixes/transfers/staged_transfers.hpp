// Decides whether a read or write is safe to stage, waits for the work before it, and stages it.

#pragma once

#include <atomic>
#include <memory>
#include <optional>

#include "backends/opencl/api/arguments.hpp"
#include "backends/opencl/fixes/transfers/stager.hpp"
#include "backends/opencl/fixes/transfers/staging_judge.hpp"
#include "backends/opencl/fixes/transfers/timestamp_overrides.hpp"
#include "policies/prompt_waits.hpp"

namespace backstall::opencl::fixes {

struct TransferCall {
  cl_command_queue queue;
  api::Transfer transfer;
  bool blocking;
  api::List<cl_event> wait_list;
  cl_event* event;
};

class StagedTransfers {
 public:
  StagedTransfers(api::Table& top, const api::Table& next, const StateTracker& tracker,
                  const FixOptions& options, const StagingJudge& judge,
                  const runtime::PerProcess<StagingResources>& resources);

  // What is to be learnt from a call once it has returned.
  struct Measurement {
    const DeviceState* device = nullptr;
    policies::TransferKind kind{};
    std::optional<Stopwatch> plain_copy;  // Of a blocking call that is let through.
    std::optional<Nanos> non_blocking_start;
  };

  // False if the caller must pass the call on. It may throw.
  bool stage(const TransferCall& call, Measurement& measurement);
  // Call it after a call that succeeded, whether staged or not.
  void learn(const Measurement& measurement) noexcept;
  // Call it before each of the program's waits.
  void note_wait() noexcept {
    if (has_unawaited_transfers_.load(std::memory_order_relaxed)) end_batch();
  }

 private:
  // A transfer that is valid, large enough and safe to stage.
  struct Candidate {
    std::shared_ptr<QueueState> queue;
    api::MemoryShape shape;
    policies::TransferKind kind;
    bool queue_is_busy;
  };

  [[nodiscard]] std::optional<Candidate> candidate_for(const TransferCall& call) const;
  bool stage_blocking(const TransferCall& call, const Candidate& candidate, Measurement& measurement);
  [[nodiscard]] bool wait_for_earlier_work(const TransferCall& call, const Candidate& candidate) const;
  [[nodiscard]] bool run_trial(const TransferCall& call, const Candidate& candidate) const;
  bool move_bytes(const TransferCall& call, const Candidate& candidate, const api::Transfer& staged_part,
                  const std::optional<api::Transfer>& plain_part);
  void end_batch() noexcept;

  const api::Table& next_;
  const StateTracker& tracker_;
  const FixOptions& options_;
  const StagingJudge& judge_;
  const runtime::PerProcess<StagingResources>& resources_;
  TimestampOverrides timestamps_;
  runtime::PerProcess<policies::PromptWaits> prompt_waits_;  // The tracker's lock guards it.
  std::atomic<bool> has_unawaited_transfers_{false};
};

}  // namespace backstall::opencl::fixes
