#include "backends/opencl/state/commands.hpp"

#include <algorithm>
#include <utility>

#include "backends/opencl/tracking/kernel_arguments.hpp"
#include "policies/backoff.hpp"
#include "runtime/threads.hpp"

namespace backstall::opencl {
namespace {

// Each command searches its objects' lists of uses, so those must stay short.
constexpr std::size_t kMaxQueuesPerObject = 64;

// Keeps this thread's command out of the middle of another thread's staged transfer. That transfer depends
// on nothing more, so it ends soon; the limit is for a driver that needs this very thread.
void wait_for_reservation(const QueueState& queue) {
  const auto is_free = [&] {
    const platform::ThreadId holder = queue.reserved_by;
    return holder == 0 || holder == runtime::this_thread_id();
  };
  if (!is_free() && !runtime::inside_callback())
    policies::sleep_until({.spin_first = 0, .give_up_after = 2 * kSecond}, is_free);
}

cl_int finish(cl_command_queue handle) {
  std::shared_ptr<QueueState> queue;
  std::uint64_t enqueued = 0;
  runtime::catch_all([&] {
    announce_activity();
    const std::lock_guard lock(ledger().mutex);
    queue = ledger().queue(handle);
    if (queue) enqueued = queue->enqueued;
  });
  const cl_int status = driver.clFinish(handle);
  if (status == CL_SUCCESS && queue) {
    const std::lock_guard lock(ledger().mutex);
    ledger().note_completed(queue, enqueued);
    queue->signature = 0;
  }
  return status;
}

cl_int wait_for_events(cl_uint count, const cl_event* events) {
  runtime::catch_all(announce_activity);
  return driver.clWaitForEvents(count, events);
}

}  // namespace

template <class Visitor>
void CommandEntry::for_each_memory(Ledger& books, bool call_succeeded, Visitor&& visit) const {
  const auto visit_known = [&](cl_mem memory) {
    if (MemoryState* book = memory != nullptr ? books.memory(memory) : nullptr) visit(*book);
  };
  // A list's pointer is good only once the driver has accepted it.
  api::MemoryArguments{memory_.first, memory_.second, call_succeeded ? memory_.listed : api::List<cl_mem>{}}
      .for_each(visit_known);
  std::ranges::for_each(kernel_arguments_, visit_known);
}

CommandEntry::CommandEntry(cl_command_queue queue, cl_kernel kernel,
                           const api::MemoryArguments& memory) noexcept
    : memory_(memory) {
  runtime::catch_all([&] {
    if (kernel != nullptr) {
      const KernelArguments arguments = arguments_of(kernel);
      kernel_arguments_ = arguments.values;
      arguments_unknown_ = !arguments.known;
    }
    Ledger& books = ledger();
    bool first_use = false;
    {
      const std::lock_guard lock(books.mutex);
      queue_ = books.queue(queue);
      if (!queue_) return;
      enqueued_before_ = queue_->enqueued;
      const platform::ThreadId previous = std::exchange(queue_->last_thread, runtime::this_thread_id());
      if (previous != 0 && previous != runtime::this_thread_id())
        queue_->last_change_of_thread = platform::monotonic_time();
      for_each_memory(books, false,
                      [&](const MemoryState& book) { first_use = first_use || book.last_uses.empty(); });
    }
    wait_for_reservation(*queue_);
    if (first_use) reclaim(context(), ReclaimReason::kFirstUse);
    announce_activity();
  });
}

void CommandEntry::commit(std::uint64_t shape, bool has_ended, bool hands_over,
                          const cl_event* event) noexcept {
  runtime::catch_all([&] {
    Ledger& books = ledger();
    const std::lock_guard lock(books.mutex);
    if (!queue_) {
      for_each_memory(books, true, [](MemoryState& book) { book.has_dependents = true; });
      return;
    }
    if (arguments_unknown_) books.has_untracked_uses = true;
    const std::uint64_t command = ++queue_->enqueued;
    if (!hands_over) queue_->last_work = command;
    queue_->signature = (queue_->signature ^ shape) * 0x100000001b3ULL + 1;
    if (has_ended && queue_->in_order) {
      // Another thread's command may have been counted first and yet run later.
      books.note_completed(queue_, command == enqueued_before_ + 1 ? command : enqueued_before_);
      queue_->signature = 0;
    }
    books.update_busy_queues(queue_);
    if (event != nullptr) books.hint_for(*event) = {*event, queue_->handle, command};
    for_each_memory(books, true, [&](MemoryState& book) {
      const auto use = std::ranges::find(book.last_uses, queue_, &Use::queue);
      if (use != book.last_uses.end()) {
        use->command = command;
        return;
      }
      std::erase_if(book.last_uses, [](const Use& old) { return !old.pending(); });
      if (book.last_uses.size() >= kMaxQueuesPerObject) {
        book.last_uses.clear();
        book.has_dependents = true;
      }
      book.last_uses.push_back({queue_, command});
    });
  });
}

void enter_mapping(cl_mem memory, const HostRegion& mapped) {
  Ledger& books = ledger();
  const std::lock_guard lock(books.mutex);
  if (MemoryState* book = books.memory(memory)) ++book->mappings;
  books.driver_memory.add(mapped.data(), mapped.extent());
}

void enter_unmapping(cl_mem memory, const void* pointer) {
  Ledger& books = ledger();
  const std::lock_guard lock(books.mutex);
  if (MemoryState* book = books.memory(memory); book != nullptr && book->mappings > 0) --book->mappings;
  books.driver_memory.remove(pointer);
}

std::size_t element_size_in_books(cl_mem memory) {
  const std::lock_guard lock(ledger().mutex);
  const MemoryState* book = ledger().memory(memory);
  return book != nullptr ? book->shape.element_size : 1;
}

void install_wait_books(api::Table& table) {
  table.clFinish = finish;
  table.clWaitForEvents = wait_for_events;
}

}  // namespace backstall::opencl
