// OpenClScratch: the device operations of Scratch, in OpenCL.

#include "library/common/opencl_driver.hpp"
#include "library/scratch/scratch_pool.hpp"

#include "backstall/opencl_scratch.hpp"

namespace backstall {
namespace library::scratch {
namespace {

class ClStorage : public Storage {
 public:
  ClStorage(const OrderedQueue& queue, std::uint64_t bytes) : queue_(queue), buffer_(queue.allocate(bytes)) {
    // allocate() enqueues a write to the buffer. Wait for that write, so that it cannot run after the first
    // pass, and so that a failure is reported now.
    check(queue.drain(), "allocate scratch");
  }

  void upload(std::uint64_t offset, std::span<const std::byte> bytes) override {
    check(opencl_functions().clEnqueueWriteBuffer(queue_.get(), buffer_.get(), CL_FALSE, offset, bytes.size(),
                                                  bytes.data(), 0, nullptr, nullptr),
          "upload to scratch");
    check(queue_.drain(), "upload to scratch");
  }

  void download(std::uint64_t offset, std::span<std::byte> bytes) override {
    check(opencl_functions().clEnqueueReadBuffer(queue_.get(), buffer_.get(), CL_FALSE, offset, bytes.size(),
                                                 bytes.data(), 0, nullptr, nullptr),
          "download from scratch");
    check(queue_.drain(), "download from scratch");
  }

  void copy_from(const Storage& source, std::uint64_t from, std::uint64_t to, std::uint64_t bytes) override {
    check(opencl_functions().clEnqueueCopyBuffer(queue_.get(),
                                                 static_cast<const ClStorage&>(source).buffer_.get(),
                                                 buffer_.get(), from, to, bytes, 0, nullptr, nullptr),
          "move scratch");
  }

  [[nodiscard]] cl_mem buffer() const { return buffer_.get(); }

 private:
  const OrderedQueue& queue_;
  opencl::api::Memory buffer_;
};

class ClScratchDevice : public ScratchDevice {
 public:
  explicit ClScratchDevice(cl_command_queue queue)
      : queue_(queue),
        granularity_(
            std::max<std::uint64_t>(queue_.device_info<cl_uint>(CL_DEVICE_MEM_BASE_ADDR_ALIGN) / 8, 1)) {}

  [[nodiscard]] std::uint64_t granularity() const override { return granularity_; }
  [[nodiscard]] std::uint64_t max_allocation() const override {
    return queue_.device_info<cl_ulong>(CL_DEVICE_MAX_MEM_ALLOC_SIZE);
  }
  std::unique_ptr<Storage> allocate(std::uint64_t bytes) override {
    return std::make_unique<ClStorage>(queue_, bytes);
  }
  void barrier() override { static_cast<void>(queue_.next()); }
  void finish() override { check(queue_.drain(), "complete the queue's commands"); }

 private:
  OrderedQueue queue_;
  std::uint64_t granularity_;
};

}  // namespace
}  // namespace library::scratch

OpenClScratch::OpenClScratch(cl_command_queue queue, std::uint64_t budget)
    : Scratch(std::make_shared<Pool>(std::make_unique<library::scratch::ClScratchDevice>(queue), budget)) {}

// Blocks are offsets and not sub-buffers, because sub-buffers of reused memory would overlap. With those,
// NVIDIA's driver 580 crashed in the test Scratch.OpenClKeepsContentsInTheLargestLiveSet (run it with
// LIBRARY_TEST_DEVICE=gpu); the overlap is the likely cause.
std::vector<MemoryRange> OpenClScratch::pass(const std::vector<Use>& uses) {
  std::vector<MemoryRange> ranges;
  for (const Place* place : begin_pass(uses)) {
    ranges.push_back({static_cast<const library::scratch::ClStorage&>(*place->chunk->storage).buffer(),
                      place->offset, place->size});
  }
  return ranges;
}

}  // namespace backstall
