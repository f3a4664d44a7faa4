// The fix `transfers`: large blocking reads and writes go through pinned memory.

#include "backends/opencl/device/sleeping_wait.hpp"
#include "backends/opencl/fixes/fixes.hpp"
#include "backends/opencl/fixes/transfers/staging_lease.hpp"
#include "backends/opencl/fixes/transfers/staging_trial.hpp"
#include "backends/opencl/fixes/transfers/timestamp_overrides.hpp"
#include "backends/opencl/state/validity.hpp"
#include "runtime/fix_status.hpp"
#include "runtime/threads.hpp"

namespace backstall::opencl::fixes {
namespace {

constexpr std::uint64_t kMinStagedBytes = std::uint64_t{8} << 20;

struct Transfers {
  static inline api::Table next;

  static constexpr bool wraps(api::Function function) {
    return api::operation_of(function) == trace::Operation::kTransfer;
  }

  template <api::Function F, class... Arguments>
  static cl_int call(const api::Entry<cl_int(Arguments...)>& real, Arguments... arguments);
};

runtime::FixStatus& status() { return runtime::status_of(Fix::kTransfers); }

struct Candidate {
  std::shared_ptr<QueueState> queue;
  api::MemoryShape shape;
  bool first_use = false;
};

std::optional<Candidate> candidate_for(cl_command_queue handle, const api::Transfer& transfer) {
  Ledger& books = ledger();
  const std::lock_guard lock(books.mutex);
  const auto queue = books.queue(handle);
  const MemoryState* memory = books.memory(transfer.memory);
  if (!queue || memory == nullptr || !is_valid(transfer, *memory, *queue)) return std::nullopt;
  const HostRegion host = transfer.host(memory->shape);
  if (host.bytes() < kMinStagedBytes) return std::nullopt;
  const char* obstacle = nullptr;
  if (!queue->in_order) obstacle = "the queue is out of order";
  if (queue->used_by_other_threads()) obstacle = "other threads use the queue";
  if (queue->context->closed) obstacle = "the program has released the context";
  if (memory->on_host_pointer || (memory->flags & CL_MEM_ALLOC_HOST_PTR) != 0)
    obstacle = "the object lives in host memory";
  if (books.driver_memory.overlaps(host)) obstacle = "the host memory is the driver's already";
  if (obstacle == nullptr) return Candidate{queue, memory->shape, memory->last_uses.empty()};
  status().skip(obstacle);
  return std::nullopt;
}

// Keeps other threads' commands from landing between the chunks.
class Reservation {
 public:
  explicit Reservation(QueueState& queue) : queue_(queue) {
    const std::lock_guard lock(ledger().mutex);
    held_ = !queue.used_by_other_threads();
    if (held_) queue.reserved_by = runtime::this_thread_id();
  }
  Reservation(const Reservation&) = delete;
  Reservation& operator=(const Reservation&) = delete;
  ~Reservation() {
    if (held_) queue_.reserved_by = 0;
  }
  explicit operator bool() const { return held_; }

 private:
  QueueState& queue_;
  bool held_;
};

// False where the real call might fail: it is then left to say how.
bool wait_for_earlier_work(const QueueState& queue, api::List<cl_event> wait_list) {
  const api::Table& next = Transfers::next;
  for (cl_event event : wait_list.span()) {
    if (api::info<cl_context>(next.clGetEventInfo, CL_EVENT_CONTEXT, event) != queue.context->handle)
      return false;
  }
  if (next.clFlush(queue.handle) != CL_SUCCESS) return false;
  if (wait_list.count > 0 && next.clWaitForEvents(wait_list.count, wait_list.items) != CL_SUCCESS)
    return false;
  return next.clFinish(queue.handle) == CL_SUCCESS;
}

bool stage(cl_command_queue handle, const api::Transfer& transfer, api::List<cl_event> wait_list,
           cl_event* event) {
  const std::optional<Candidate> candidate = candidate_for(handle, transfer);
  if (!candidate || !wait_list.well_formed()) return false;
  if (const char* reason = reason_to_pass_through()) return status().skip(reason);
  QueueState& queue = *candidate->queue;
  const Verdict verdict = staging_verdict(*queue.device, transfer.to_device);
  if (verdict == Verdict::kNo) return false;
  const StagingLease lease;
  if (!lease) return status().skip("another thread's transfer was being staged");

  const HostRegion host = transfer.host(candidate->shape);
  const auto prepare = [&] {
    if (!transfer.to_device) device::start_prefaulting(lease.threads(), host);
  };
  // The faults are taken while the device is still at work.
  if (verdict == Verdict::kYes) prepare();
  if (!wait_for_earlier_work(queue, wait_list)) return false;
  const Reservation reservation(queue);
  if (!reservation) return status().skip("other threads use the queue");
  if (verdict == Verdict::kUnknown) {
    if (try_staging(Transfers::next, queue, transfer, candidate->shape) != Verdict::kYes) return false;
    prepare();
  }
  const device::Stage stage{Transfers::next, lease.ring(queue.context->handle, queue.device->handle),
                            lease.threads()};
  if (stage.ring.empty()) return status().skip("there was no pinned memory to be had");
  stage.threads.wait_until_idle();

  const Nanos start = platform::monotonic_time();
  std::optional<device::StagedEvents> events = device::run_staged(stage, handle, transfer, candidate->shape);
  if (!events || Transfers::next.clFinish(handle) != CL_SUCCESS)
    return status().skip("the driver refused a piece");
  // A first use includes the driver's allocation.
  if (!candidate->first_use)
    report_staged(*queue.device, transfer.to_device, host.bytes(), platform::monotonic_time() - start);
  if (event != nullptr) {
    lend_start_times(events->first.get(), events->last.get());
    *event = events->last.detach();
  }
  status().count_action();
  return true;
}

template <api::Function F, class... Arguments>
cl_int Transfers::call(const api::Entry<cl_int(Arguments...)>& real, Arguments... arguments) {
  bool staged = false;
  if (api::is_blocking<F>(arguments...)) {
    runtime::catch_all([&] {
      const std::optional<api::Transfer> transfer = api::transfer_of<F>(arguments...);
      staged = transfer && stage(api::queue_of(arguments...), *transfer, api::list_of<cl_event>(arguments...),
                                 api::argument<cl_event*>(arguments...));
    });
  }
  return staged ? CL_SUCCESS : real(arguments...);
}

}  // namespace

void install_transfers(api::Table& table) {
  api::wrap<Transfers>(table);
  install_lent_timestamps(table);
  add_reclaim_callback(StagingLease::drop_rings);
}

}  // namespace backstall::opencl::fixes
