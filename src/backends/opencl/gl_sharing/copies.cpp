#include "backends/opencl/gl_sharing/copies.hpp"

#include <algorithm>

#include "backends/opencl/api/info.hpp"
#include "backends/opencl/gl_sharing/async_gl_task.hpp"
#include "backends/opencl/gl_sharing/wait_predictor.hpp"
#include "backends/opencl/state/fence.hpp"
#include "policies/backoff.hpp"
#include "runtime/fix_status.hpp"

namespace backstall::opencl::gl_sharing {
namespace {

using Contents = SharedObject::Contents;
constexpr std::array<std::size_t, 3> kOrigin{};
constexpr const char* kInteropFailed = "the bridge failed, so some copies went through the host";

// An object whose contents this thread has undertaken to fetch.
struct PendingCopy {
  std::shared_ptr<SharedObject> shared;
  AcquireSync acquire_sync;
  EventRef left;
  EventRef fetched;
  bool copied_on_device = false;
};

// A program may delete an object as soon as it has released it.
template <class Place>
void copy_unless_gone(GlWorker& gl, const GlObject& object, const Place& place, CopyDirection direction) {
  const cl_int status = catch_status([&] { gl.copier().copy(object, place, direction); });
  require(status != CL_OUT_OF_RESOURCES && status != CL_OUT_OF_HOST_MEMORY, status);
  if (status == CL_SUCCESS) runtime::status_of(Fix::kSharing).count_action();
}

EventRef map_shadow(CommandSequence& sequence, const SharedObject& shared, cl_map_flags flags, Rows& rows) {
  return sequence.enqueue([&](cl_command_queue queue, cl_uint count, const cl_event* waits, cl_event* event) {
    cl_int status = CL_SUCCESS;
    void* start = shared.is_linear()
                      ? next.clEnqueueMapBuffer(queue, shared.shadow, CL_FALSE, flags, 0,
                                                shared.object.bytes(), count, waits, event, &status)
                      : next.clEnqueueMapImage(queue, shared.shadow, CL_FALSE, flags, kOrigin.data(),
                                               shared.object.extent.data(), &rows.row_pitch,
                                               &rows.slice_pitch, count, waits, event, &status);
    rows.start = static_cast<std::byte*>(start);
    if (shared.object.type == CL_GL_OBJECT_TEXTURE1D_ARRAY && rows.slice_pitch != 0)
      rows.row_pitch = rows.slice_pitch;
    return status;
  });
}

// The queue maps the twin, waits for the private context to copy, and unmaps it.
EventRef copy_through_host(CommandSequence& sequence, const SharedObject& shared, CopyDirection direction,
                           const GlFence& after = nullptr) {
  AsyncGlTask task(*shared.group, true);
  Rows rows;
  const EventRef mapped =
      map_shadow(sequence, shared,
                 direction == CopyDirection::kFromGl ? CL_MAP_WRITE_INVALIDATE_REGION : CL_MAP_READ, rows);
  sequence.flush();
  sequence.add_dependency(task.send([=, gl = shared.group->gl.get(), object = shared.object] {
    const cl_int status = api::execution_status(next, mapped.get());
    // The unmap fails by itself.
    if (status < CL_COMPLETE) return true;
    if (status != CL_COMPLETE || (after && !gl->gl().is_signalled(after.get()))) return false;
    // A status query is no synchronisation point.
    cl_event handle = mapped.get();
    check(next.clWaitForEvents(1, &handle));
    copy_unless_gone(*gl, object, rows, direction);
    return true;
  }));
  return task.keep_until_done(sequence.enqueue(next.clEnqueueUnmapMemObject, shared.shadow, rows.start));
}

std::vector<const ExternalBuffer*> external_buffers_of(const SharedObjects& objects) {
  std::vector<const ExternalBuffer*> external_buffers;
  external_buffers.reserve(objects.size());
  for (const auto& shared : objects) external_buffers.push_back(shared->external_buffer.get());
  return external_buffers;
}

// OpenCL's half of a crossing: between the transits and the twins.
EventRef copy_external_buffers(CommandSequence& sequence, const VulkanInterop& interop,
                               const SharedObjects& objects, CopyDirection direction) {
  const bool out = direction == CopyDirection::kFromGl;
  const std::vector<const ExternalBuffer*> external_buffers = external_buffers_of(objects);
  interop.acquire_for_cl(sequence, external_buffers);
  const cl_int status = catch_status([&] {
    for (const auto& shared : objects) {
      cl_mem external_buffer = shared->external_buffer->cl.get();
      cl_mem shadow = shared->shadow;
      const std::size_t* extent = shared->object.extent.data();
      if (shared->is_linear()) {
        sequence.enqueue(next.clEnqueueCopyBuffer, out ? external_buffer : shadow,
                         out ? shadow : external_buffer, 0, 0, shared->object.bytes());
      } else if (out) {
        sequence.enqueue(next.clEnqueueCopyBufferToImage, external_buffer, shadow, 0, kOrigin.data(), extent);
      } else {
        sequence.enqueue(next.clEnqueueCopyImageToBuffer, shadow, external_buffer, kOrigin.data(), extent, 0);
      }
    }
  });
  EventRef end = interop.release_from_cl(sequence, external_buffers);
  check(status);
  return end;
}

void copy_from_gl_on_device(cl_command_queue queue, SharedContext& group,
                            const std::vector<PendingCopy*>& orders) {
  CommandSequence sequence(queue);
  VulkanInterop::InteropCopy copy;
  for (const PendingCopy* order : orders) {
    sequence.add_dependency(order->acquire_sync.cl_event_ref);
    copy.external_buffers.push_back(order->shared->external_buffer.get());
    copy.after.push_back(order->acquire_sync.gl_fence);
    // OpenCL may still be using the transit that GL is about to overwrite.
    if (!order->left || api::has_ended(next, order->left.get())) continue;
    sequence.add_dependency(order->left);
    copy.sequence_can_finish = [&] { return group.can_use_interop(); };
  }
  copy.gl_work = [&] {
    for (const PendingCopy* order : orders) {
      copy_unless_gone(*group.gl, order->shared->object, *order->shared->external_buffer->gl,
                       CopyDirection::kFromGl);
    }
  };
  group.interop->enqueue_copy(sequence, copy);
  SharedObjects objects;
  objects.reserve(orders.size());
  for (const PendingCopy* order : orders) objects.push_back(order->shared);
  const EventRef last = copy_external_buffers(sequence, *group.interop, objects, CopyDirection::kFromGl);
  sequence.flush();
  for (PendingCopy* order : orders) {
    order->fetched = last;
    order->copied_on_device = true;
  }
}

cl_command_queue side_queue_of(SharedObject& shared) {
  if (shared.side_queue) return shared.side_queue.get();
  cl_context context = shared.group->context;
  const auto devices = api::info_list<cl_device_id>(next.clGetContextInfo, CL_CONTEXT_DEVICES, context);
  shared.side_queue = api::Queue(next, next.clCreateCommandQueue(context, devices.at(0), 0, nullptr));
  require(static_cast<bool>(shared.side_queue), CL_OUT_OF_RESOURCES);
  return shared.side_queue.get();
}

void carry_out(cl_command_queue queue, std::vector<PendingCopy>& orders) {
  SharedContext& group = *orders.front().shared->group;
  std::vector<PendingCopy*> device_copies;
  for (PendingCopy& order : orders) {
    if (order.shared->external_buffer && queue != nullptr && group.can_use_interop())
      device_copies.push_back(&order);
  }
  if (!device_copies.empty() &&
      catch_status([&] { copy_from_gl_on_device(queue, group, device_copies); }) != CL_SUCCESS)
    runtime::status_of(Fix::kSharing).skip(kInteropFailed);
  for (PendingCopy& order : orders) {
    if (order.fetched) continue;
    // Behind a command that waits for the program, the copy would hold up uses in other queues.
    CommandSequence sequence(queue == nullptr || group.waits_on_user_event() ? side_queue_of(*order.shared)
                                                                             : queue);
    sequence.add_dependency(order.acquire_sync.cl_event_ref);
    sequence.add_dependency(order.left);
    order.fetched =
        copy_through_host(sequence, *order.shared, CopyDirection::kFromGl, order.acquire_sync.gl_fence);
    sequence.flush();
  }
}

std::vector<PendingCopy> undertake(const SharedObjects& objects) {
  std::vector<PendingCopy> orders;
  orders.reserve(objects.size());
  const std::lock_guard lock(registry().mutex);
  for (const auto& shared : objects) {
    if (shared->contents != Contents::kAcquired) continue;
    shared->contents = Contents::kCopying;
    orders.push_back({shared, shared->acquire_sync, shared->left});
  }
  return orders;
}

// True if the caller's GL context now waits for all that the private one has been given.
bool copy_to_gl_on_device(CommandSequence& sequence, SharedContext& group, const SharedObjects& written) {
  VulkanInterop::InteropCopy copy{
      .external_buffers = external_buffers_of(written),
      .caller_context_waits = group.gl->caller() == GlWorker::Caller::kHasSharedContext};
  if (!written.empty()) {
    copy_external_buffers(sequence, *group.interop, written, CopyDirection::kToGl);
    copy.sequence_can_finish = [&] { return group.can_use_interop(); };
    copy.gl_work = [&] {
      for (const auto& shared : written)
        copy_unless_gone(*group.gl, shared->object, *shared->external_buffer->gl, CopyDirection::kToGl);
    };
    copy.caller_sleeps = copy.caller_context_waits && thread_waits_after_releases();
  }
  if (!written.empty() || copy.caller_context_waits) group.interop->enqueue_copy(sequence, copy);
  return copy.caller_context_waits;
}

}  // namespace

std::vector<EventRef> fetch(cl_command_queue queue, const SharedObjects& objects) {
  std::vector<PendingCopy> orders = undertake(objects);
  const cl_int status = orders.empty() ? CL_SUCCESS : catch_status([&] { carry_out(queue, orders); });
  for (PendingCopy& order : orders) {
    const std::lock_guard lock(registry().mutex);
    order.shared->contents = order.fetched ? Contents::kInShadow : Contents::kAcquired;
    order.shared->copied_on_device = order.copied_on_device;
    std::swap(order.shared->fetched, order.fetched);
  }
  check(status);

  std::vector<EventRef> events;
  events.reserve(objects.size());
  for (const auto& shared : objects) {
    // Another thread may be enqueueing the copy right now.
    policies::sleep_until({.give_up_after = kLongestOwnWait}, [&] {
      const std::lock_guard lock(registry().mutex);
      if (shared->contents == Contents::kInShadow && std::ranges::count(events, shared->fetched) == 0)
        events.push_back(shared->fetched);
      return shared->contents != Contents::kCopying;
    });
  }
  return events;
}

std::vector<EventRef> copy_to_gl(CommandSequence& sequence, SharedContext& group,
                                 const std::vector<ReleaseSnapshot>& snapshots) {
  SharedObjects device_copies;
  SharedObjects host_copies;
  std::vector<EventRef> on_device;
  std::vector<EventRef> unordered;
  for (const ReleaseSnapshot& snapshot : snapshots) {
    if (snapshot.written) {
      (snapshot.copied_on_device && group.can_use_interop() ? device_copies : host_copies)
          .push_back(snapshot.shared);
    } else if (!api::has_ended(next, snapshot.fetched.get())) {
      (snapshot.copied_on_device ? on_device : unordered).push_back(snapshot.fetched);
    }
  }
  bool caller_waits = false;
  const auto send = [&] { caller_waits = copy_to_gl_on_device(sequence, group, device_copies); };
  if ((!device_copies.empty() || !on_device.empty()) && catch_status(send) != CL_SUCCESS) {
    runtime::status_of(Fix::kSharing).skip(kInteropFailed);
    std::ranges::move(std::exchange(device_copies, {}), std::back_inserter(host_copies));
  }
  if (!caller_waits) {
    if (!device_copies.empty()) on_device.push_back(sequence.end());
    std::ranges::move(on_device, std::back_inserter(unordered));
  }
  for (const auto& shared : host_copies)
    unordered.push_back(copy_through_host(sequence, *shared, CopyDirection::kToGl));
  return unordered;
}

}  // namespace backstall::opencl::gl_sharing
