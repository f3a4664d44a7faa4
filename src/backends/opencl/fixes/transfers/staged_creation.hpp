// Stages the copy that CL_MEM_COPY_HOST_PTR asks for: it makes an empty object, and writes the contents on a
// queue of Backstall's own before the program gets it.
//
// NVIDIA's driver 580 copies such contents twice, first into new pageable memory and then, at the object's
// first use, to the device. Test: test_fixes.Transfers.test_copies_at_creation.

#pragma once

#include <atomic>
#include <functional>
#include <optional>
#include <set>
#include <tuple>

#include "backends/opencl/api/allocation_key.hpp"
#include "backends/opencl/fixes/transfers/stager.hpp"
#include "backends/opencl/fixes/transfers/staging_judge.hpp"

namespace backstall::opencl::fixes {

struct CreationCall {
  api::AllocationKey empty_object;  // The program's request without the copy.
  const void* contents;
  std::function<cl_mem(cl_mem_flags)> create_empty;
};

class StagedCreation {
 public:
  // It points the entries of `top` that describe such objects at itself.
  StagedCreation(api::Table& top, const api::Table& next, const StateTracker& tracker,
                 const FixOptions& options, const StagingJudge& judge,
                 const runtime::PerProcess<StagingResources>& resources);
  StagedCreation(const StagedCreation&) = delete;
  StagedCreation& operator=(const StagedCreation&) = delete;

  // The time of a call that is let through.
  struct Measurement {
    const DeviceState* device;
    policies::TransferKind kind;
    Stopwatch plain_copy;
  };

  // Null if the caller must pass the call on. It may throw.
  cl_mem create(const CreationCall& call, std::optional<Measurement>& measurement);
  // Call it after a call that was passed on has succeeded.
  void learn(const Measurement& measurement) const noexcept;

 private:
  // All that decides how a driver describes an object: its device, flags, type and format.
  using ObjectClass = std::tuple<const DeviceState*, cl_mem_flags, cl_mem_object_type, api::Function,
                                 cl_channel_order, cl_channel_type>;
  static ObjectClass class_of(const ContextState& context, const api::AllocationKey& key);

  [[nodiscard]] std::shared_ptr<ContextState> context_if_eligible(const CreationCall& call,
                                                                  std::uint64_t bytes) const;
  cl_mem create_and_fill(const CreationCall& call, const ContextState& context,
                         const policies::TransferKind& kind);
  api::Memory create_empty(const CreationCall& call, const ContextState& context);
  [[nodiscard]] std::optional<StagedCopyAnswers> corrections_for(cl_mem memory) const noexcept;
  cl_int get_image_info(cl_mem image, cl_image_info name, std::size_t room, void* value,
                        std::size_t* size) const;
  cl_int get_memory_info(cl_mem memory, cl_mem_info name, std::size_t room, void* value,
                         std::size_t* size) const;

  const api::Table& next_;
  const StateTracker& tracker_;
  const FixOptions& options_;
  const StagingJudge& judge_;
  const runtime::PerProcess<StagingResources>& resources_;
  // Those that the driver would describe differently. The tracker's lock guards them.
  runtime::PerProcess<std::set<ObjectClass>> refused_classes_;
  // Until then, queries take no lock.
  std::atomic<bool> has_staged_copies_{false};
};

}  // namespace backstall::opencl::fixes
