#include "backends/opencl/fixes/transfers/staging_trial.hpp"

#include <algorithm>
#include <vector>

#include "backends/opencl/device/chunks.hpp"
#include "backends/opencl/device/pinned_memory.hpp"
#include "policies/chunks.hpp"

namespace backstall::opencl::fixes {
namespace {

using policies::kTrialBytes;

double rate_of(const api::Table& cl, cl_command_queue queue, const api::Transfer& part, std::size_t bytes) {
  return policies::trial_rate(bytes, [&] {
    return part.enqueue(cl, queue, true, nullptr) == CL_SUCCESS && cl.clFinish(queue) == CL_SUCCESS;
  });
}

policies::TransferRates measure_on(const api::Table& cl, const api::Table& driver, cl_context context,
                                   cl_device_id device, cl_command_queue queue, const api::Transfer& transfer,
                                   const api::MemoryShape& shape) {
  const HostRegion host = transfer.host(shape);
  const policies::Chunk chunk =
      policies::split_into_chunks(transfer.region, host.row_bytes / transfer.region[0], kTrialBytes).front();
  const device::PinnedMemory pinned(driver, context, device, chunk.bytes);
  if (pinned.bytes().empty()) return {};
  std::vector<std::byte> pageable(chunk.bytes);
  if (transfer.to_device) {
    std::byte* packed = pageable.data();
    host.for_each_run(0, chunk.bytes, [&](const std::byte* run, std::size_t size) {
      packed = std::copy_n(run, size, packed);
    });
    std::ranges::copy(pageable, pinned.bytes().begin());
  }
  const auto rate_with = [&](const std::byte* memory) {
    return rate_of(cl, queue, device::transfer_of_chunk(transfer, chunk, memory), chunk.bytes);
  };
  return {rate_with(pageable.data()), rate_with(pinned.bytes().data())};
}

}  // namespace

policies::TransferRates measure_rates(const api::Table& cl, const api::Table& driver, const QueueState& queue,
                                      const api::Transfer& transfer, const api::MemoryShape& shape) {
  return measure_on(cl, driver, queue.context->handle, queue.device->handle, queue.handle, transfer, shape);
}

policies::TransferRates measure_write_rates(const api::Table& driver, cl_context context,
                                            cl_device_id device) {
  const api::Queue queue(driver, driver.clCreateCommandQueue(context, device, 0, nullptr));
  const api::Memory buffer(driver,
                           driver.clCreateBuffer(context, CL_MEM_READ_WRITE, kTrialBytes, nullptr, nullptr));
  if (!queue || !buffer) return {};
  const std::vector<std::byte> zeros(kTrialBytes);
  const api::MemoryShape shape{.extent = {kTrialBytes, 1, 1}};
  const api::Transfer write{
      .to_device = true, .memory = buffer.get(), .pointer = zeros.data(), .region = shape.extent};
  return measure_on(driver, driver, context, device, queue.get(), write, shape);
}

}  // namespace backstall::opencl::fixes
