#include "backends/opencl/state/objects.hpp"

#include "backends/opencl/api/info.hpp"
#include "backends/opencl/state/release_trial.hpp"
#include "settings/settings.hpp"

namespace backstall::opencl {
namespace {

template <class Change>
void amend_books(Change&& change) {
  runtime::catch_all([&] {
    const std::lock_guard lock(ledger().mutex);
    change(ledger());
  });
}

using policies::verdict_of;

DeviceState* device_book(cl_device_id device) {
  Ledger& books = ledger();
  {
    const std::lock_guard lock(books.mutex);
    if (const auto found = books.devices.find(device); found != books.devices.end()) return &found->second;
  }
  device::Identity identity = device::identify(driver, device, settings().user_layers);
  const std::optional<DeviceCalibration> cached = cached_calibration(identity.key);
  const std::lock_guard lock(books.mutex);
  const auto [entry, is_new] = books.devices.try_emplace(device);
  DeviceState& book = entry->second;
  if (!is_new) return &book;
  book.handle = device;
  book.identity = std::move(identity);
  book.cached = cached;
  if (cached) {
    const auto waits = static_cast<ReleaseWaits>(cached->release_waits);
    book.waits_spin = verdict_of(cached->waits_spin != 0);
    book.releases_block = verdict_of(waits != ReleaseWaits::kNothing);
    book.releases_wait_for_context = verdict_of(waits == ReleaseWaits::kWholeContext);
  }
  return &book;
}

cl_int retain_context(cl_context context) {
  amend_books([&](Ledger& books) {
    if (const auto book = books.context(context)) ++book->references;
  });
  return driver.clRetainContext(context);
}

cl_int release_context(cl_context context) {
  std::shared_ptr<ContextState> ended;
  amend_books([&](Ledger& books) {
    const auto book = books.context(context);
    if (!book || --book->references > 0) return;
    book->closed = true;
    ended = book;
  });
  if (ended) {
    reclaim(context, ReclaimReason::kContextEnds);
    amend_books([&](Ledger& books) { books.contexts.erase(context); });
  }
  return driver.clReleaseContext(context);
}

cl_int retain_queue(cl_command_queue queue) {
  amend_books([&](Ledger& books) {
    if (const auto book = books.queue(queue)) ++book->references;
  });
  return driver.clRetainCommandQueue(queue);
}

cl_int release_queue(cl_command_queue queue) {
  cl_context losing_a_queue = nullptr;
  amend_books([&](Ledger& books) {
    if (const auto book = books.queue(queue); book && book->references == 1)
      losing_a_queue = book->context->handle;
  });
  if (losing_a_queue != nullptr) reclaim(losing_a_queue, ReclaimReason::kQueueEnds);
  bool left_to_a_pin = false;
  amend_books([&](Ledger& books) {
    const auto book = books.queue(queue);
    if (!book || --book->references > 0) return;
    left_to_a_pin = book->pins > 0;
    books.update_busy_queues(book);
    books.queues.erase(queue);
  });
  return left_to_a_pin ? CL_SUCCESS : driver.clReleaseCommandQueue(queue);
}

cl_int retain_memory(cl_mem memory) {
  amend_books([&](Ledger& books) {
    if (MemoryState* book = books.memory(memory)) ++book->references;
  });
  return driver.clRetainMemObject(memory);
}

cl_int release_memory(cl_mem memory) {
  std::optional<ReleaseOutlook> outlook;
  std::shared_ptr<ContextState> context;
  amend_books([&](Ledger& books) {
    MemoryState* book = books.memory(memory);
    if (book == nullptr) return;
    if (book->may_outlive_its_release()) outlook.emplace(*book);
    if (--book->references > 0) return;
    context = book->context;
    books.live_bytes -= book->bytes;
    if (book->host_pointer != nullptr) books.driver_memory.remove(book->host_pointer);
    books.memories.erase(memory);
  });
  const bool matters = settings().enabled(Fix::kWaits) || settings().enabled(Fix::kReleases);
  if (matters && outlook && context && wants_release_trial(*outlook) && reason_to_pass_through() == nullptr) {
    return release_on_trial(memory, *context, *outlook);
  }
  return driver.clReleaseMemObject(memory);
}

cl_int set_destructor_callback(cl_mem memory, void (*callback)(cl_mem, void*), void* user_data) {
  amend_books([&](Ledger& books) {
    if (MemoryState* book = books.memory(memory)) book->has_dependents = true;
  });
  return driver.clSetMemObjectDestructorCallback(memory, callback, user_data);
}

void free_shared_memory(cl_context context, void* start) {
  amend_books([&](Ledger& books) { books.driver_memory.remove(start); });
  driver.clSVMFree(context, start);
}

cl_event create_user_event(cl_context context, cl_int* error) {
  reclaim(context, ReclaimReason::kUnknowableWork);
  cl_event event = driver.clCreateUserEvent(context, error);
  if (event == nullptr) return event;
  amend_books([&](Ledger& books) {
    // If the handle is still listed, its last holder dropped it unset, and nothing waits for that one any
    // more.
    books.unset_user_events.insert(event);
    books.unset_user_event_count = static_cast<std::uint32_t>(books.unset_user_events.size());
  });
  return event;
}

cl_int set_user_event_status(cl_event event, cl_int new_status) {
  const cl_int status = driver.clSetUserEventStatus(event, new_status);
  if (status != CL_SUCCESS) return status;
  amend_books([&](Ledger& books) {
    books.unset_user_events.erase(event);
    books.unset_user_event_count = static_cast<std::uint32_t>(books.unset_user_events.size());
  });
  runtime::catch_all(announce_activity);
  return status;
}

cl_int set_queue_property(cl_command_queue queue, cl_command_queue_properties flags, cl_bool enable,
                          cl_command_queue_properties* old_flags) {
  amend_books([&](Ledger& books) {
    const auto book = books.queue(queue);
    if (book && (flags & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE) != 0) book->in_order = false;
  });
  return driver.clSetCommandQueueProperty(queue, flags, enable, old_flags);
}

cl_int get_context_info(cl_context context, cl_context_info name, std::size_t room, void* value,
                        std::size_t* size) {
  if (name == CL_CONTEXT_REFERENCE_COUNT && context != nullptr)
    reclaim(context, ReclaimReason::kReferencesCounted);
  return driver.clGetContextInfo(context, name, room, value, size);
}

cl_int get_queue_info(cl_command_queue queue, cl_command_queue_info name, std::size_t room, void* value,
                      std::size_t* size) {
  if (name == CL_QUEUE_REFERENCE_COUNT) {
    auto* context = api::info<cl_context>(driver.clGetCommandQueueInfo, CL_QUEUE_CONTEXT, queue);
    if (context != nullptr) reclaim(context, ReclaimReason::kReferencesCounted);
  }
  return driver.clGetCommandQueueInfo(queue, name, room, value, size);
}

}  // namespace

void expect_unknowable_work(cl_context context) {
  reclaim(context, ReclaimReason::kUnknowableWork);
  amend_books([&](Ledger& books) {
    if (const auto book = books.context(context)) book->has_unknowable_work = true;
  });
}

void enter_context(cl_context context) {
  amend_books([&](Ledger& books) {
    books.contexts[context] = std::make_shared<ContextState>(ContextState{context});
  });
}

void enter_queue(cl_command_queue queue, cl_context context, cl_device_id device) {
  const auto flags =
      api::info<cl_command_queue_properties>(driver.clGetCommandQueueInfo, CL_QUEUE_PROPERTIES, queue);
  if ((flags & CL_QUEUE_ON_DEVICE) != 0) return;
  const auto book = std::make_shared<QueueState>();
  book->handle = queue;
  book->device = device_book(device);
  book->in_order = (flags & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE) == 0;
  // On an FPGA, a kernel may wait on a channel for one that has not been enqueued yet.
  const auto type = api::info<cl_device_type>(driver.clGetDeviceInfo, CL_DEVICE_TYPE, device);
  if ((type & (CL_DEVICE_TYPE_GPU | CL_DEVICE_TYPE_CPU)) == 0) expect_unknowable_work(context);
  amend_books([&](Ledger& books) {
    book->context = books.context(context);
    if (book->context) books.queues[queue] = book;
  });
}

void enter_memory(cl_mem memory, bool foreign) {
  const auto query = driver.clGetMemObjectInfo;
  auto* context = api::info<cl_context>(query, CL_MEM_CONTEXT, memory);
  auto* parent = api::info<cl_mem>(query, CL_MEM_ASSOCIATED_MEMOBJECT, memory);
  MemoryState book{.shape = api::shape_of(driver, memory),
                   .flags = api::info<cl_mem_flags>(query, CL_MEM_FLAGS, memory)};
  book.bytes = parent == nullptr ? book.shape.bytes() : 0;
  book.on_host_pointer = (book.flags & CL_MEM_USE_HOST_PTR) != 0;
  if (book.on_host_pointer && parent == nullptr)
    book.host_pointer = api::info<void*>(query, CL_MEM_HOST_PTR, memory);
  book.has_dependents =
      foreign || parent != nullptr || book.on_host_pointer || book.shape.type == CL_MEM_OBJECT_PIPE;
  const auto size = api::info<std::size_t>(query, CL_MEM_SIZE, memory);
  if (book.shape.type == CL_MEM_OBJECT_PIPE) expect_unknowable_work(context);
  amend_books([&](Ledger& books) {
    books.memories.erase(memory);
    if (MemoryState* parent_book = books.memory(parent)) {
      parent_book->has_dependents = true;
      book.on_host_pointer = book.on_host_pointer || parent_book->on_host_pointer;
    }
    book.context = books.context(context);
    if (!book.context) return;
    books.live_bytes += book.bytes;
    if (book.host_pointer != nullptr) books.driver_memory.add(book.host_pointer, size);
    books.memories.emplace(memory, std::move(book));
  });
}

void enter_shared_memory(cl_context context, const void* start, std::size_t size) {
  // A kernel may poll it for a value that the host writes later.
  expect_unknowable_work(context);
  amend_books([&](Ledger& books) { books.driver_memory.add(start, size); });
}

void install_object_books(api::Table& table) {
  table.clRetainContext = retain_context;
  table.clReleaseContext = release_context;
  table.clRetainCommandQueue = retain_queue;
  table.clReleaseCommandQueue = release_queue;
  table.clRetainMemObject = retain_memory;
  table.clReleaseMemObject = release_memory;
  table.clSetMemObjectDestructorCallback = set_destructor_callback;
  table.clSVMFree = free_shared_memory;
  table.clCreateUserEvent = create_user_event;
  table.clSetUserEventStatus = set_user_event_status;
  table.clSetCommandQueueProperty = set_queue_property;
  table.clGetContextInfo = get_context_info;
  table.clGetCommandQueueInfo = get_queue_info;
}

}  // namespace backstall::opencl
