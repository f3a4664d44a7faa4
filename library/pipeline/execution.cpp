#include "library/pipeline/execution.hpp"

#include <bit>
#include <cmath>

#include "backends/opencl/device/pinned_memory.hpp"
#include "library/common/size_text.hpp"
#include "library/pipeline/launcher.hpp"
#include "library/pipeline/transfer_stream.hpp"
#include "platform/host_memory.hpp"
#include "platform/pages.hpp"
#include "policies/backoff.hpp"
#include "policies/staged_copy.hpp"

namespace backstall::library::pipeline {
namespace {

std::vector<opencl::api::Memory> allocate_banks(const plan::Schedule& schedule, const OrderedQueue& queue) {
  std::vector<opencl::api::Memory> banks;
  banks.reserve(schedule.bank_bytes.size());
  for (const std::uint64_t bytes : schedule.bank_bytes)
    banks.push_back(bytes > 0 ? queue.allocate(bytes) : opencl::api::Memory());
  return banks;
}

// NOLINTNEXTLINE(modernize-avoid-c-arrays): a vector would touch every page.
std::unique_ptr<std::byte[]> allocate_spill(std::uint64_t bytes) {
  std::unique_ptr<std::byte[]> spill(
      bytes <= platform::available_memory() ? new (std::nothrow) std::byte[bytes] : nullptr);
  if (!spill)
    throw Error("cannot allocate " + size_text(bytes) + " of host memory for what the budget does not hold");
  platform::prefer_huge_pages({spill.get(), bytes});
  return spill;
}

constexpr std::size_t kRingChunks = 32;

// The calling thread spends some tens of microseconds on each chunk, which limits the rate of small ones. But
// pinning the ring takes about half a millisecond for each MiB, so large chunks pay only if much is moved.
// The sum of the two costs is least when the size grows with the square root of the traffic.
std::size_t chunk_bytes_for(const plan::Schedule& schedule) {
  constexpr double kMinBytes = 1 << 20;
  constexpr double kMaxBytes = 4 << 20;
  // Making every chunk of the ring this much larger takes as long as handling one chunk.
  constexpr double kBreakEvenBytes = 1 << 10;
  const auto moved =
      static_cast<double>(schedule.bytes_of(schedule.uploads) + schedule.bytes_of(schedule.downloads));
  const auto wanted = std::bit_floor(
      static_cast<std::uint64_t>(std::clamp(std::sqrt(moved * kBreakEvenBytes), kMinBytes, kMaxBytes)));
  // A page is divided into equal chunks.
  const std::uint64_t page = schedule.grid.page_bytes();
  const std::uint64_t chunks = std::max<std::uint64_t>((page + wanted / 2) / wanted, 1);
  return (page / plan::kPageAlignment + chunks - 1) / chunks * plan::kPageAlignment;
}

// The staging memory for transfers. It is pinned if the driver can pin that much, and ordinary memory
// otherwise.
class StagingRing {
 public:
  StagingRing(const OrderedQueue& queue, std::size_t bytes)
      : pinned_(opencl_functions(), queue.context(), queue.device(), bytes),
        plain_(pinned_.bytes().empty() ? bytes : 0) {}

  std::span<std::byte> half(std::size_t which) {
    const std::span<std::byte> whole = plain_.empty() ? pinned_.bytes() : plain_;
    return whole.subspan(which * whole.size() / 2, whole.size() / 2);
  }

 private:
  opencl::device::PinnedMemory pinned_;
  std::vector<std::byte> plain_;
};

class Execution {
 public:
  Execution(const Definition& definition, const plan::Schedule& schedule, const OrderedQueue& queue,
            const RunOptions& options)
      : definition_(definition),
        schedule_(schedule),
        progress_(options.progress),
        queue_(queue),
        upload_queue_(queue.sibling(options.upload_queue)),
        download_queue_(queue.sibling(options.download_queue)),
        banks_(allocate_banks(schedule, queue)),
        table_(queue.allocate(schedule.table_capacity * sizeof(cl_uint))),
        spill_(allocate_spill(schedule.spill_bytes)),
        chunk_bytes_(chunk_bytes_for(schedule)),
        ring_(queue, kRingChunks * chunk_bytes_),
        copy_threads_(policies::ThreadPool::suitable_size()),
        uploads_(TransferStream::Direction::kUpload, endpoints(), upload_queue_, copy_threads_, ring_.half(0),
                 chunk_bytes_),
        downloads_(TransferStream::Direction::kDownload, endpoints(), download_queue_, copy_threads_,
                   ring_.half(1), chunk_bytes_),
        launcher_(definition, schedule, queue, banks_, table_.get()) {}
  Execution(const Execution&) = delete;
  Execution& operator=(const Execution&) = delete;

  // After an error or a cancellation, the driver and the copy threads may still be using the memory.
  ~Execution() {
    for (const OrderedQueue* each : {&queue_, &upload_queue_, &download_queue_})
      static_cast<void>(each->drain());
    copy_threads_.wait_until_idle();
  }

  RunResult run() {
    check(queue_.drain(), "complete the work that was queued before the pipeline");
    const plan::StepCounts all{static_cast<std::uint32_t>(schedule_.uploads.size()),
                               static_cast<std::uint32_t>(schedule_.launches.size()),
                               static_cast<std::uint32_t>(schedule_.downloads.size())};
    report();
    while (!cancelled_ && !done().covers(all)) {
      policies::sleep_until(backoff(), [this] { return advance(); });
      if (uploads_.ended() == all.uploads && !std::exchange(prefaulted_, true)) prefault_outputs();
    }
    if (!cancelled_ && progress_) progress_(1);
    return {.cancelled = cancelled_,
            .device_bytes = schedule_.device_bytes(),
            .spill_bytes = schedule_.spill_bytes,
            .uploaded_bytes = schedule_.bytes_of(std::span(schedule_.uploads).first(uploads_.ended())),
            .downloaded_bytes = schedule_.bytes_of(std::span(schedule_.downloads).first(downloads_.ended())),
            .launches = launcher_.ended(),
            .computed_rows = launcher_.ended_rows()};
  }

 private:
  [[nodiscard]] TransferEndpoints endpoints() const { return {definition_, schedule_, banks_, spill_.get()}; }
  [[nodiscard]] plan::StepCounts done() const {
    return {uploads_.ended(), launcher_.ended(), downloads_.ended()};
  }

  // A chunk is transferred in tens of microseconds, so poll often during transfers. Queued launches take far
  // longer, unless there are only a few.
  [[nodiscard]] policies::BackoffSchedule backoff() const {
    const bool transferring = uploads_.busy() || downloads_.busy();
    return {.spin_first = 0, .min_sleep = (transferring ? 20 : 200) * kMicrosecond};
  }

  bool advance() {
    bool advanced = uploads_.advance(done());
    advanced = launcher_.advance(done()) || advanced;
    advanced = downloads_.advance(done()) || advanced;
    report();
    return advanced || cancelled_;
  }

  void report() {
    constexpr Nanos kMaxReportInterval = 20 * kMillisecond;
    constexpr double kStep = 0.01;
    const plan::PassGraph& graph = schedule_.grid.graph();
    const double share =
        static_cast<double>(launcher_.ended_rows()) / graph.height / static_cast<double>(graph.passes.size());
    if (!progress_ || (share < reported_ + kStep && platform::monotonic_time() < next_report_)) return;
    cancelled_ = !progress_(share);
    reported_ = share;
    next_report_ = platform::monotonic_time() + kMaxReportInterval;
  }

  // Touches the outputs' pages while the copy threads are idle. Page faults during the downloads would slow
  // those to a fraction of their speed.
  void prefault_outputs() {
    const std::vector<plan::PlaneShape>& planes = schedule_.grid.graph().planes;
    for (std::uint32_t plane = 0; plane < planes.size() && downloads_.ended() == 0; ++plane) {
      if (planes[plane].role == plan::PlaneRole::kOutput)
        policies::start_prefaulting(copy_threads_, definition_.host(plane));
    }
  }

  const Definition& definition_;
  const plan::Schedule& schedule_;
  const std::function<bool(double)>& progress_;
  const OrderedQueue& queue_;
  const OrderedQueue upload_queue_;
  const OrderedQueue download_queue_;
  std::vector<opencl::api::Memory> banks_;
  opencl::api::Memory table_;
  std::unique_ptr<std::byte[]> spill_;
  std::size_t chunk_bytes_;
  StagingRing ring_;
  policies::ThreadPool copy_threads_;
  TransferStream uploads_;
  TransferStream downloads_;
  Launcher launcher_;
  Nanos next_report_ = 0;
  double reported_ = 0;
  bool cancelled_ = false;
  bool prefaulted_ = false;
};

}  // namespace

RunResult execute(const Definition& definition, const plan::Schedule& schedule, const OrderedQueue& queue,
                  const RunOptions& options) {
  return Execution(definition, schedule, queue, options).run();
}

}  // namespace backstall::library::pipeline
