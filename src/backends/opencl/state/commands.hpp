#pragma once

#include "backends/opencl/api/arguments.hpp"
#include "backends/opencl/state/ledger.hpp"

namespace backstall::opencl {

// Enters one command into the books.
class CommandEntry {
 public:
  // Before the call.
  CommandEntry(cl_command_queue queue, cl_kernel kernel, const api::MemoryArguments& memory) noexcept;
  // After a call that succeeded. `shape` tells this kind of work from others.
  void commit(std::uint64_t shape, bool has_ended, bool hands_over, const cl_event* event) noexcept;

  [[nodiscard]] cl_context context() const { return queue_ ? queue_->context->handle : nullptr; }

 private:
  template <class Visitor>
  void for_each_memory(Ledger& books, bool call_succeeded, Visitor&& visit) const;

  std::shared_ptr<QueueState> queue_;
  std::uint64_t enqueued_before_ = 0;
  api::MemoryArguments memory_;
  std::span<const cl_mem> kernel_arguments_;
  bool arguments_unknown_ = false;
};

void enter_mapping(cl_mem memory, const HostRegion& mapped);
void enter_unmapping(cl_mem memory, const void* pointer);
std::size_t element_size_in_books(cl_mem memory);

// Puts the entries for the waits into `table`.
void install_wait_books(api::Table& table);

}  // namespace backstall::opencl
