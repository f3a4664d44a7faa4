#include "backends/cuda/device/staging.hpp"

#include <algorithm>

namespace backstall::cuda::device {
namespace {

// Fills the fields that the descriptions of a 2D and a 3D copy share.
template <class Description>
Description describe_rows(const Transfer& transfer) {
  Description copy{};
  copy.srcMemoryType = transfer.to_device ? CU_MEMORYTYPE_HOST : CU_MEMORYTYPE_DEVICE;
  copy.dstMemoryType = transfer.to_device ? CU_MEMORYTYPE_DEVICE : CU_MEMORYTYPE_HOST;
  if (transfer.to_device) {
    copy.srcHost = transfer.host.data();
    copy.dstDevice = transfer.device;
  } else {
    copy.srcDevice = transfer.device;
    copy.dstHost = transfer.host.data();
  }
  copy.srcPitch = transfer.to_device ? transfer.host.row_pitch : transfer.device_row_pitch;
  copy.dstPitch = transfer.to_device ? transfer.device_row_pitch : transfer.host.row_pitch;
  copy.WidthInBytes = transfer.host.row_bytes;
  copy.Height = transfer.host.rows;
  return copy;
}

// Enqueues each chunk as an asynchronous copy, with an event behind it.
class StreamCopier final : public policies::AsyncCopier {
 public:
  StreamCopier(const api::Table& cu, CUstream stream, const Transfer& transfer,
               std::span<const policies::Chunk> chunks, std::size_t slots, const StagingTools& tools)
      : cu_(cu), stream_(stream), transfer_(transfer), chunks_(chunks), slots_(slots), tools_(tools) {}

  bool start(std::size_t chunk, std::byte* pinned) override {
    if (!may_go_on()) return false;
    CUevent event = tools_.events.at(chunk % slots_);
    const Transfer part = transfer_.part(chunks_[chunk].origin, chunks_[chunk].region).packed_in(pinned);
    return event != nullptr && part.enqueue(cu_, stream_) == CUDA_SUCCESS &&
           cu_.cuEventRecord(event, stream_) == CUDA_SUCCESS;
  }

  // Where the driver batches commands, the query of a poll submits them.
  bool flush() override { return true; }

  Progress poll(std::size_t chunk) override {
    if (!may_go_on()) return Progress::kFailed;
    const CUresult status = cu_.cuEventQuery(tools_.events.at(chunk % slots_));
    if (status == CUDA_ERROR_NOT_READY) return Progress::kPending;
    return status == CUDA_SUCCESS ? Progress::kDone : Progress::kFailed;
  }

  void finish() override { cu_.cuStreamSynchronize(stream_); }

 private:
  [[nodiscard]] bool may_go_on() const { return !tools_.may_go_on || tools_.may_go_on(); }

  const api::Table& cu_;
  CUstream stream_;
  const Transfer& transfer_;
  std::span<const policies::Chunk> chunks_;
  std::size_t slots_;
  const StagingTools& tools_;
};

}  // namespace

std::size_t Transfer::device_extent() const {
  return HostRegion{device, host.row_bytes, host.rows, host.slices, device_row_pitch, device_slice_pitch}
      .extent();
}

Transfer Transfer::part(const policies::Triple& origin, const policies::Triple& size) const {
  Transfer result = *this;
  result.host.address += origin[0] + origin[1] * host.row_pitch + origin[2] * host.slice_pitch;
  result.device += origin[0] + origin[1] * device_row_pitch + origin[2] * device_slice_pitch;
  result.host.row_bytes = size[0];
  result.host.rows = size[1];
  result.host.slices = size[2];
  return result;
}

std::pair<Transfer, Transfer> Transfer::split_off_end(std::size_t end_bytes) const {
  const auto [start, end] = policies::split_off_end(region(), 1, end_bytes);
  return {part(start.origin, start.region), part(end.origin, end.region)};
}

Transfer Transfer::packed_in(const std::byte* memory) const {
  Transfer result = *this;
  result.host.address = reinterpret_cast<std::uintptr_t>(memory);
  result.host.row_pitch = host.row_bytes;
  result.host.slice_pitch = host.row_bytes * host.rows;
  return result;
}

CUresult Transfer::enqueue(const api::Table& cu, CUstream stream) const {
  const std::size_t bytes = host.bytes();
  if (host.extent() == bytes && device_extent() == bytes)
    return to_device ? cu.cuMemcpyHtoDAsync_v2(device, host.data(), bytes, stream)
                     : cu.cuMemcpyDtoHAsync_v2(host.data(), device, bytes, stream);
  if (host.slices == 1) {
    const auto copy = describe_rows<CUDA_MEMCPY2D>(*this);
    return cu.cuMemcpy2DAsync_v2(&copy, stream);
  }
  auto copy = describe_rows<CUDA_MEMCPY3D>(*this);
  copy.srcHeight = (to_device ? host.slice_pitch : device_slice_pitch) / copy.srcPitch;
  copy.dstHeight = (to_device ? device_slice_pitch : host.slice_pitch) / copy.dstPitch;
  copy.Depth = host.slices;
  return cu.cuMemcpy3DAsync_v2(&copy, stream);
}

EventList::~EventList() {
  if (is_abandoned_) return;
  for (CUevent event : events_) {
    if (event != nullptr) cu_.cuEventDestroy_v2(event);
  }
}

CUevent EventList::at(std::size_t index) {
  events_.resize(std::max(events_.size(), index + 1));
  CUevent& event = events_[index];
  if (event == nullptr && cu_.cuEventCreate(&event, CU_EVENT_DISABLE_TIMING) != CUDA_SUCCESS) event = nullptr;
  return event;
}

// More threads only wait for the host's memory, and so add CPU time without speed.
int suitable_thread_count() { return std::min(policies::ThreadPool::suitable_size(), 6); }

bool run_staged(const api::Table& cu, CUstream stream, const Transfer& transfer, const StagingTools& tools) {
  const policies::StagingRing ring{tools.ring,
                                   policies::chunk_bytes_for(transfer.host.bytes(), tools.ring.size())};
  const std::vector<policies::Chunk> chunks =
      policies::split_into_chunks(transfer.region(), 1, ring.slot_bytes);
  StreamCopier copier(cu, stream, transfer, chunks, ring.slots(), tools);
  return policies::run_staged_copy(
      {transfer.host, transfer.to_device, chunks, policies::stream_copy_reading_pages_ahead}, ring,
      tools.threads, copier);
}

}  // namespace backstall::cuda::device
