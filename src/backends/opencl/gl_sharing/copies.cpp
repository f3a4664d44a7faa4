#include "backends/opencl/gl_sharing/copies.hpp"

#include <algorithm>
#include <array>
#include <iterator>
#include <utility>

#include "backends/opencl/api/info.hpp"
#include "backends/opencl/gl_sharing/async_gl_task.hpp"
#include "backends/opencl/gl_sharing/cl/devices.hpp"
#include "backends/opencl/gl_sharing/wait_predictor.hpp"
#include "policies/backoff.hpp"
#include "runtime/fix_status.hpp"

namespace backstall::opencl::gl_sharing {
namespace {

using Contents = SharedObject::Contents;
constexpr std::array<std::size_t, 3> kOrigin{};
constexpr const char* kInteropFailed = "the bridge failed, so some copies went through the host";

// A copy from GL that this thread has claimed, by setting the object's state to kCopying.
struct PendingCopy {
  std::shared_ptr<SharedObject> shared;
  AcquireSync acquire_sync;
  EventRef last_release;
  EventRef copied_from_gl;
  bool copied_on_device = false;
};

// The program may delete a GL object as soon as it has released it, so a missing object is no error.
template <class Place>
void copy_unless_deleted(GlWorker& worker, const GlObject& object, const Place& place,
                         CopyDirection direction) {
  const cl_int status = catch_status([&] { worker.copier().copy(object, place, direction); });
  require(status != CL_OUT_OF_RESOURCES && status != CL_OUT_OF_HOST_MEMORY, status);
  if (status == CL_SUCCESS) runtime::status_of(Fix::kSharing).count_action();
}

EventRef map_shadow(SharingLayer& layer, CommandSequence& sequence, const SharedObject& shared,
                    cl_map_flags flags, Rows& rows) {
  return sequence.enqueue([&](cl_command_queue queue, cl_uint count, const cl_event* waits, cl_event* event) {
    cl_int status = CL_SUCCESS;
    void* start = shared.is_linear()
                      ? layer.next().clEnqueueMapBuffer(queue, shared.shadow, CL_FALSE, flags, 0,
                                                        shared.object.bytes(), count, waits, event, &status)
                      : layer.next().clEnqueueMapImage(queue, shared.shadow, CL_FALSE, flags, kOrigin.data(),
                                                       shared.object.extent.data(), &rows.row_pitch,
                                                       &rows.slice_pitch, count, waits, event, &status);
    rows.start = static_cast<std::byte*>(start);
    if (shared.object.type == CL_GL_OBJECT_TEXTURE1D_ARRAY && rows.slice_pitch != 0)
      rows.row_pitch = rows.slice_pitch;
    return status;
  });
}

// The queue maps the shadow, waits for the GL worker to copy, and unmaps the shadow. Returns the unmap's
// event.
EventRef copy_through_host(SharingLayer& layer, CommandSequence& sequence, const SharedObject& shared,
                           CopyDirection direction, const GlFence& after = nullptr) {
  AsyncGlTask task(*shared.context, true);
  Rows rows;
  const EventRef mapped =
      map_shadow(layer, sequence, shared,
                 direction == CopyDirection::kFromGl ? CL_MAP_WRITE_INVALIDATE_REGION : CL_MAP_READ, rows);
  sequence.flush();
  sequence.add_dependency(
      task.submit([=, &cl = layer.next(), worker = shared.context->worker.get(), object = shared.object] {
        const cl_int status = api::execution_status(cl, mapped.get());
        // If the map has failed, the unmap fails too, and there is nothing to copy.
        if (status < CL_COMPLETE) return true;
        if (status != CL_COMPLETE || (after && !worker->gl().is_signalled(after.get()))) return false;
        // A status query is not a synchronisation point, so wait before touching the mapped memory.
        cl_event handle = mapped.get();
        check(cl.clWaitForEvents(1, &handle));
        copy_unless_deleted(*worker, object, rows, direction);
        return true;
      }));
  return task.keep_until_done(
      sequence.enqueue(layer.next().clEnqueueUnmapMemObject, shared.shadow, rows.start));
}

std::vector<const ExternalBuffer*> external_buffers_of(const SharedObjects& objects) {
  std::vector<const ExternalBuffer*> external_buffers;
  external_buffers.reserve(objects.size());
  for (const auto& shared : objects) external_buffers.push_back(shared->external_buffer.get());
  return external_buffers;
}

// OpenCL's half of a copy on the device: between the external buffers and the shadows.
EventRef copy_external_buffers(SharingLayer& layer, CommandSequence& sequence, const VulkanInterop& interop,
                               const SharedObjects& objects, CopyDirection direction) {
  const bool from_gl = direction == CopyDirection::kFromGl;
  const std::vector<const ExternalBuffer*> external_buffers = external_buffers_of(objects);
  interop.acquire_for_cl(sequence, external_buffers);
  const cl_int status = catch_status([&] {
    for (const auto& shared : objects) {
      cl_mem external_buffer = shared->external_buffer->cl.get();
      cl_mem shadow = shared->shadow;
      const std::size_t* extent = shared->object.extent.data();
      if (shared->is_linear()) {
        sequence.enqueue(layer.next().clEnqueueCopyBuffer, from_gl ? external_buffer : shadow,
                         from_gl ? shadow : external_buffer, 0, 0, shared->object.bytes());
      } else if (from_gl) {
        sequence.enqueue(layer.next().clEnqueueCopyBufferToImage, external_buffer, shadow, 0, kOrigin.data(),
                         extent);
      } else {
        sequence.enqueue(layer.next().clEnqueueCopyImageToBuffer, shadow, external_buffer, kOrigin.data(),
                         extent, 0);
      }
    }
  });
  EventRef end = interop.release_from_cl(sequence, external_buffers);
  check(status);
  return end;
}

void copy_from_gl_on_device(SharingLayer& layer, cl_command_queue queue, SharedContext& context,
                            const std::vector<PendingCopy*>& pending_copies) {
  CommandSequence sequence(layer.events(), queue);
  VulkanInterop::InteropCopy copy;
  for (const PendingCopy* pending : pending_copies) {
    sequence.add_dependency(pending->acquire_sync.wait_list_done);
    copy.external_buffers.push_back(pending->shared->external_buffer.get());
    copy.after.push_back(pending->acquire_sync.gl_fence);
    // OpenCL may still be using the external buffer that GL is about to overwrite.
    if (!pending->last_release || api::has_ended(layer.next(), pending->last_release.get())) continue;
    sequence.add_dependency(pending->last_release);
    copy.sequence_can_finish = [&] { return context.can_use_interop(); };
  }
  copy.gl_work = [&] {
    for (const PendingCopy* pending : pending_copies) {
      copy_unless_deleted(*context.worker, pending->shared->object, *pending->shared->external_buffer->gl,
                          CopyDirection::kFromGl);
    }
  };
  context.interop->enqueue_copy(sequence, copy);
  SharedObjects objects;
  objects.reserve(pending_copies.size());
  for (const PendingCopy* pending : pending_copies) objects.push_back(pending->shared);
  const EventRef last =
      copy_external_buffers(layer, sequence, *context.interop, objects, CopyDirection::kFromGl);
  sequence.flush();
  for (PendingCopy* pending : pending_copies) {
    pending->copied_from_gl = last;
    pending->copied_on_device = true;
  }
}

cl_command_queue side_queue_of(SharingLayer& layer, SharedObject& shared) {
  if (shared.side_queue) return shared.side_queue.get();
  cl_context handle = shared.context->handle;
  const auto devices = devices_of(layer.next(), handle);
  shared.side_queue =
      api::Queue(layer.next(), layer.next().clCreateCommandQueue(handle, devices.at(0), 0, nullptr));
  require(static_cast<bool>(shared.side_queue), CL_OUT_OF_RESOURCES);
  return shared.side_queue.get();
}

void enqueue_copies(SharingLayer& layer, cl_command_queue queue, std::vector<PendingCopy>& pending_copies) {
  SharedContext& context = *pending_copies.front().shared->context;
  std::vector<PendingCopy*> device_copies;
  for (PendingCopy& pending : pending_copies) {
    if (pending.shared->external_buffer && queue != nullptr && context.can_use_interop())
      device_copies.push_back(&pending);
  }
  if (!device_copies.empty() &&
      catch_status([&] { copy_from_gl_on_device(layer, queue, context, device_copies); }) != CL_SUCCESS)
    runtime::status_of(Fix::kSharing).skip(kInteropFailed);
  for (PendingCopy& pending : pending_copies) {
    if (pending.copied_from_gl) continue;
    // If the queue waits for a user event, a copy in it would also block uses of the object in other queues.
    CommandSequence sequence(layer.events(), queue == nullptr || context.waits_on_user_event()
                                                 ? side_queue_of(layer, *pending.shared)
                                                 : queue);
    sequence.add_dependency(pending.acquire_sync.wait_list_done);
    sequence.add_dependency(pending.last_release);
    pending.copied_from_gl = copy_through_host(layer, sequence, *pending.shared, CopyDirection::kFromGl,
                                               pending.acquire_sync.gl_fence);
    sequence.flush();
  }
}

std::vector<PendingCopy> claim_copies(SharingLayer& layer, const SharedObjects& objects) {
  std::vector<PendingCopy> pending_copies;
  pending_copies.reserve(objects.size());
  const auto lock = layer.lock();
  for (const auto& shared : objects) {
    if (shared->contents != Contents::kAcquired) continue;
    shared->contents = Contents::kCopying;
    pending_copies.push_back({shared, shared->acquire_sync, shared->last_release});
  }
  return pending_copies;
}

// Returns true if the caller's GL context now waits for all the work that the GL worker has been given.
bool copy_to_gl_on_device(SharingLayer& layer, CommandSequence& sequence, SharedContext& context,
                          const SharedObjects& written) {
  VulkanInterop::InteropCopy copy{
      .external_buffers = external_buffers_of(written),
      .caller_context_waits = context.worker->caller() == GlWorker::Caller::kHasSharedContext};
  if (!written.empty()) {
    copy_external_buffers(layer, sequence, *context.interop, written, CopyDirection::kToGl);
    copy.sequence_can_finish = [&] { return context.can_use_interop(); };
    copy.gl_work = [&] {
      for (const auto& shared : written)
        copy_unless_deleted(*context.worker, shared->object, *shared->external_buffer->gl,
                            CopyDirection::kToGl);
    };
    copy.caller_sleeps = copy.caller_context_waits && thread_waits_after_releases();
  }
  if (!written.empty() || copy.caller_context_waits) context.interop->enqueue_copy(sequence, copy);
  return copy.caller_context_waits;
}

}  // namespace

std::vector<EventRef> copy_from_gl(SharingLayer& layer, cl_command_queue queue,
                                   const SharedObjects& objects) {
  std::vector<PendingCopy> pending_copies = claim_copies(layer, objects);
  const cl_int status = pending_copies.empty()
                            ? CL_SUCCESS
                            : catch_status([&] { enqueue_copies(layer, queue, pending_copies); });
  for (PendingCopy& pending : pending_copies) {
    const auto lock = layer.lock();
    pending.shared->contents = pending.copied_from_gl ? Contents::kInShadow : Contents::kAcquired;
    pending.shared->copied_on_device = pending.copied_on_device;
    std::swap(pending.shared->copied_from_gl, pending.copied_from_gl);
  }
  check(status);

  std::vector<EventRef> events;
  events.reserve(objects.size());
  for (const auto& shared : objects) {
    // Another thread may be enqueueing the copy right now.
    policies::sleep_until({.give_up_after = policies::kMaxOwnWait}, [&] {
      const auto lock = layer.lock();
      if (shared->contents == Contents::kInShadow && std::ranges::count(events, shared->copied_from_gl) == 0)
        events.push_back(shared->copied_from_gl);
      return shared->contents != Contents::kCopying;
    });
  }
  return events;
}

std::vector<EventRef> copy_to_gl(CommandSequence& sequence, SharedContext& context,
                                 const std::vector<ReleaseSnapshot>& snapshots) {
  SharingLayer& layer = context.layer;
  SharedObjects device_copies;
  SharedObjects host_copies;
  std::vector<EventRef> on_device;
  std::vector<EventRef> unordered;
  for (const ReleaseSnapshot& snapshot : snapshots) {
    if (snapshot.written) {
      (snapshot.copied_on_device && context.can_use_interop() ? device_copies : host_copies)
          .push_back(snapshot.shared);
    } else if (!api::has_ended(layer.next(), snapshot.copied_from_gl.get())) {
      (snapshot.copied_on_device ? on_device : unordered).push_back(snapshot.copied_from_gl);
    }
  }
  bool caller_waits = false;
  const auto try_on_device = [&] {
    caller_waits = copy_to_gl_on_device(layer, sequence, context, device_copies);
  };
  if ((!device_copies.empty() || !on_device.empty()) && catch_status(try_on_device) != CL_SUCCESS) {
    runtime::status_of(Fix::kSharing).skip(kInteropFailed);
    std::ranges::move(std::exchange(device_copies, {}), std::back_inserter(host_copies));
  }
  if (!caller_waits) {
    if (!device_copies.empty()) on_device.push_back(sequence.end());
    std::ranges::move(on_device, std::back_inserter(unordered));
  }
  for (const auto& shared : host_copies)
    unordered.push_back(copy_through_host(layer, sequence, *shared, CopyDirection::kToGl));
  return unordered;
}

}  // namespace backstall::opencl::gl_sharing
