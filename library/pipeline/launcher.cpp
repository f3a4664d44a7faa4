#include "library/pipeline/launcher.hpp"

#include <bit>

namespace backstall::library::pipeline {
namespace {

constexpr std::uint32_t kMinQueueDepth = 4;
constexpr std::uint32_t kMaxQueueDepth = 256;
constexpr Nanos kTargetQueuedTime = 20 * kMillisecond;

std::size_t round_up_to(std::size_t value, std::size_t step) { return (value + step - 1) / step * step; }

}  // namespace

Launcher::Launcher(const Definition& definition, const plan::Schedule& schedule, const OrderedQueue& queue,
                   std::span<const opencl::api::Memory> banks, cl_mem table)
    : definition_(definition),
      schedule_(schedule),
      queue_(queue),
      banks_(banks),
      table_(table),
      awaited_(schedule.launches.size() + 1, false),
      depth_(kMinQueueDepth) {
  for (std::uint32_t pass = 0; pass < schedule.grid.graph().passes.size(); ++pass)
    work_groups_.push_back(work_group_of(definition.call(pass)));
  for (const plan::PageTransfer& transfer : schedule.uploads) awaited_[transfer.after.launches] = true;
  for (const plan::PageTransfer& transfer : schedule.downloads) awaited_[transfer.after.launches] = true;
  awaited_.back() = true;
}

// The size is fixed for the whole pass. If the driver chose it, it would change from strip to strip, and a
// driver may compile the kernel again for each size.
std::array<std::size_t, 2> Launcher::work_group_of(const KernelCall& call) const {
  constexpr std::size_t kDefaultWidth = 128;
  if (call.work_group[0] != 0) return call.work_group;
  const auto query = opencl_functions().clGetKernelWorkGroupInfo;
  const auto required = opencl::api::info<std::array<std::size_t, 3>>(
      query, CL_KERNEL_COMPILE_WORK_GROUP_SIZE, call.kernel.get(), queue_.device());
  if (required[0] != 0) return {required[0], required[1]};
  const auto most =
      opencl::api::info<std::size_t>(query, CL_KERNEL_WORK_GROUP_SIZE, call.kernel.get(), queue_.device());
  return {std::clamp<std::size_t>(std::bit_floor(most), 1, kDefaultWidth), 1};
}

bool Launcher::advance(const plan::StepCounts& done) {
  const std::uint32_t before = enqueued_ + ended_;
  retire();
  // The queue orders the launches among themselves.
  const plan::StepCounts ready{done.uploads, UINT32_MAX, done.downloads};
  const std::uint32_t first = enqueued_;
  while (enqueued_ < schedule_.launches.size() && (enqueued_ - ended_ < depth_ || checkpoints_.empty()) &&
         ready.covers(schedule_.launches[enqueued_].after)) {
    // Events cost time on the device, so only checkpoints get one.
    const std::uint32_t marked = checkpoints_.empty() ? ended_ : checkpoints_.back().launches;
    enqueue(awaited_[enqueued_ + 1] || enqueued_ + 1 - marked >= depth_ / 4);
  }
  if (enqueued_ != first) queue_.flush();
  return enqueued_ + ended_ != before;
}

void Launcher::retire() {
  const std::uint32_t before = ended_;
  for (; !checkpoints_.empty() && has_completed(checkpoints_.front().event); checkpoints_.pop_front()) {
    for (; ended_ < checkpoints_.front().launches; ++ended_)
      ended_rows_ += schedule_.launches[ended_].strip.bottom - schedule_.launches[ended_].strip.top;
  }
  if (ended_ == before) return;
  const Nanos now = platform::monotonic_time();
  const Nanos fitting = kTargetQueuedTime * (ended_ - before) / (now - std::exchange(last_retired_, now) + 1);
  depth_ = static_cast<std::uint32_t>(
      std::clamp<Nanos>(fitting, std::max(depth_ / 2, kMinQueueDepth), std::min(2 * depth_, kMaxQueueDepth)));
}

void Launcher::enqueue(bool is_checkpoint) {
  const plan::PagedLaunch& launch = schedule_.launches[enqueued_];
  const KernelCall& call = definition_.call(launch.strip.pass);
  refill_table();
  set_arguments(launch);
  const std::array<std::size_t, 2>& group = work_groups_[launch.strip.pass];
  const std::array<std::size_t, 2> origin{0, launch.strip.top};
  const std::array size{round_up_to(call.items_per_row, group[0]),
                        round_up_to(launch.strip.bottom - launch.strip.top, group[1])};
  opencl::api::Event event(opencl_functions());
  const cl_int status = opencl_functions().clEnqueueNDRangeKernel(
      queue_.next(), call.kernel.get(), 2, origin.data(), size.data(), group.data(), 0, nullptr,
      is_checkpoint ? event.receive() : nullptr);
  if (status != CL_SUCCESS) check(status, "launch " + call.name);
  ++enqueued_;
  if (is_checkpoint) checkpoints_.push_back({enqueued_, std::move(event)});
}

void Launcher::refill_table() {
  const bool is_last = enqueued_ + 1 == schedule_.launches.size();
  if ((is_last ? schedule_.table.size() : schedule_.launches[enqueued_ + 1].table_start) <= table_end_)
    return;
  table_begin_ = schedule_.launches[enqueued_].table_start;
  table_end_ = std::min(table_begin_ + schedule_.table_capacity, schedule_.table.size());
  check(opencl_functions().clEnqueueWriteBuffer(queue_.next(), table_, CL_FALSE, 0,
                                                (table_end_ - table_begin_) * sizeof(cl_uint),
                                                &schedule_.table[table_begin_], 0, nullptr, nullptr),
        "upload the page table");
}

void Launcher::set_arguments(const plan::PagedLaunch& launch) const {
  const KernelCall& call = definition_.call(launch.strip.pass);
  const plan::PassGraph& graph = schedule_.grid.graph();
  cl_uint index = 0;
  const auto set = [&](const void* value, std::size_t size) {
    const cl_int status = opencl_functions().clSetKernelArg(call.kernel.get(), index++, size, value);
    if (status != CL_SUCCESS)
      check(status, "set argument " + std::to_string(index - 1) + " of " + call.name +
                        " (it must take BACKSTALL_STRIP, the inputs, the outputs, and then its own)");
  };
  const auto set_buffer = [&](cl_mem buffer) { set(static_cast<const void*>(&buffer), sizeof(cl_mem)); };
  const auto set_numbers = [&](auto... numbers) {
    const std::array<cl_int, 4> vector{static_cast<cl_int>(numbers)...};
    set(vector.data(), sizeof vector);
  };
  set_buffer(table_);
  set_numbers(definition_.width(), graph.height, launch.strip.top, launch.strip.bottom);
  auto entry = static_cast<std::int64_t>(launch.table_start - table_begin_);
  schedule_.grid.for_each_window(launch.strip, [&](const plan::PageWindow& window) {
    set_buffer(banks_[schedule_.bank_of_plane[window.plane]].get());
    set_numbers(entry - window.first, schedule_.grid.shift(window.plane),
                graph.planes[window.plane].row_bytes);
    entry += window.end - window.first;
  });
  for (const Argument& argument : call.arguments) set(argument.bytes().data(), argument.bytes().size());
}

}  // namespace backstall::library::pipeline
