#include "backends/opencl/fixes/transfers/transfers_layer.hpp"

#include <utility>

#include "policies/backoff.hpp"
#include "runtime/runtime.hpp"
#include "runtime/threads.hpp"

namespace backstall::opencl::fixes {
namespace {

// It takes no lock, as many programs make small transfers very often.
bool is_surely_small(const api::Transfer& transfer) {
  constexpr std::uint64_t kMaxPixelBytes = 16;
  const std::uint64_t elements = transfer.region[0] * transfer.region[1] * transfer.region[2];
  return elements * (transfer.form == api::Transfer::Form::kImage ? kMaxPixelBytes : 1) <
         policies::kMinStagedBytes;
}

// Calls `use` with the arguments of a creation, changed to have these flags and no contents.
template <class Use, class... Arguments>
auto without_contents(Use&& use, cl_mem_flags flags, Arguments... arguments) {
  api::replace(flags, arguments...);
  api::replace<void*>(nullptr, arguments...);
  api::replace<cl_int*>(nullptr, arguments...);
  return use(arguments...);
}

}  // namespace

template <api::Function F, class... Arguments>
cl_int TransfersLayer::transfer(const api::Entry<cl_int(Arguments...)>& real, Arguments... arguments) {
  const bool blocking = api::is_blocking<F>(arguments...);
  const std::optional<api::Transfer> geometry = api::transfer_of<F>(arguments...);
  if (blocking && geometry && !geometry->to_device) transfers_.note_wait();
  if (!geometry || is_surely_small(*geometry)) return real(arguments...);
  StagedTransfers::Measurement measurement;
  bool staged = false;
  runtime::catch_all([&] {
    staged = transfers_.stage({api::queue_of(arguments...), *geometry, blocking,
                               api::list_of<cl_event>(arguments...), api::argument<cl_event*>(arguments...)},
                              measurement);
  });
  const cl_int status = staged ? CL_SUCCESS : real(arguments...);
  if (status == CL_SUCCESS) transfers_.learn(measurement);
  return status;
}

template <api::Function F, class... Arguments>
cl_mem TransfersLayer::create(const api::Entry<cl_mem(Arguments...)>& real, Arguments... arguments) {
  const void* contents = api::argument<void*>(arguments...);
  const auto flags = api::argument<cl_mem_flags>(arguments...);
  if ((flags & CL_MEM_COPY_HOST_PTR) == 0 || contents == nullptr) return real(arguments...);
  std::optional<StagedCreation::Measurement> measurement;
  cl_mem memory = nullptr;
  runtime::catch_all([&] {
    const auto key_of = [](auto... changed) { return api::allocation_key_of<F>(changed...); };
    const auto create_empty = [&](cl_mem_flags its_flags) {
      return without_contents(real, its_flags, arguments...);
    };
    if (const auto key = without_contents(key_of, flags ^ CL_MEM_COPY_HOST_PTR, arguments...))
      memory = creation_.create({*key, contents, create_empty}, measurement);
  });
  if (memory == nullptr) {
    memory = real(arguments...);
    if (memory != nullptr && measurement) creation_.learn(*measurement);
  } else if (cl_int* error = api::argument<cl_int*>(arguments...)) {
    *error = CL_SUCCESS;
  }
  return memory;
}

template <api::Function F, class Result, class... Arguments>
Result TransfersLayer::call(const api::Entry<Result(Arguments...)>& real, Arguments... arguments) {
  if constexpr (api::operation_of(F) == trace::Operation::kTransfer) {
    return transfer<F>(real, arguments...);
  } else if constexpr (api::operation_of(F) == trace::Operation::kWait) {
    transfers_.note_wait();
    return real(arguments...);
  } else {
    return create<F>(real, arguments...);
  }
}

void TransfersLayer::stop_threads() {
  if (!resources_.exists()) return;
  if (const StagingLease lease(*resources_); lease) lease.stop_threads();
}

bool TransfersLayer::reclaim(cl_context context, ReclaimReason reason) {
  if (reason != ReclaimReason::kReferencesQueried && reason != ReclaimReason::kContextEnds) return false;
  if (!resources_.exists() || runtime::inside_callback()) return false;
  // A staged transfer waits for nothing that this thread does, so the lease comes free soon.
  std::optional<StagingLease> lease;
  policies::sleep_until({.give_up_after = kSecond},
                        [&] { return static_cast<bool>(lease.emplace(*resources_)); });
  return *lease && lease->release_rings(context);
}

TransfersLayer::TransfersLayer(api::Table& top, StateTracker& tracker, FixOptions options)
    : Layer(top),
      options_(std::move(options)),
      judge_(tracker, options_),
      transfers_(top, next(), tracker, options_, judge_, resources_),
      creation_(top, next(), tracker, options_, judge_, resources_) {
  api::intercept(top, *this);
  tracker.add_reclaim_callback(
      [this](cl_context context, ReclaimReason reason) { return reclaim(context, reason); });
}

}  // namespace backstall::opencl::fixes
