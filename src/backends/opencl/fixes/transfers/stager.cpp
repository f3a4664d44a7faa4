#include "backends/opencl/fixes/transfers/stager.hpp"

#include "policies/staged_copy.hpp"

namespace backstall::opencl::fixes {

Stager::~Stager() {
  if (is_prefaulting_) threads_->wait_until_idle();
}

bool Stager::prepare(cl_context context, cl_device_id device, std::uint64_t bytes) {
  if (!lease_) return status_.skip("another thread's transfer was being staged");
  pinned_ = lease_.pinned(driver_, context, device, bytes, status_);
  if (pinned_.ring.empty()) return status_.skip("there was no pinned memory to be had");
  threads_ = &lease_.threads(bytes, status_);
  return true;
}

void Stager::prefault(const HostRegion& destination) {
  // It is set first, as some tasks may have been posted before an exception.
  is_prefaulting_ = true;
  is_prefaulting_ = policies::start_prefaulting(*threads_, destination);
}

std::optional<device::StagedEvents> Stager::run(const api::Table& cl, cl_command_queue queue,
                                                const api::Transfer& transfer,
                                                const api::MemoryShape& shape) const {
  // These waits are for chunks that have ended, and would only distort what the fix `waits` learns.
  const device::StagingCalls calls{cl, driver_.clWaitForEvents};
  const policies::StagingRing ring{
      pinned_.ring, policies::chunk_bytes_for(transfer.host(shape).bytes(), pinned_.ring.size())};
  std::optional<device::StagedEvents> events =
      device::run_staged(calls, queue, transfer, shape, ring, *threads_);
  if (!events) status_.skip("the driver refused a piece");
  return events;
}

}  // namespace backstall::opencl::fixes
