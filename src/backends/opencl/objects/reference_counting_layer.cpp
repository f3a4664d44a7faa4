#include "backends/opencl/objects/reference_counting_layer.hpp"

#include <utility>

#include "runtime/runtime.hpp"

namespace backstall::opencl {
namespace {

using runtime::ObjectKind;

constinit thread_local trace::Id released_id = 0;

}  // namespace

template <auto Retain, ObjectKind kKind, class Handle>
cl_int ReferenceCountingLayer::retain(Handle handle) const {
  // Nothing here throws, which spares this frequent call the cost of `catch_all`.
  objects_.retain(handle, kKind);
  return (driver_.*Retain)(handle);
}

template <auto Release, ObjectKind kKind, class Handle>
cl_int ReferenceCountingLayer::release(Handle handle) const {
  if (!objects_.has_entered(kKind)) return (next().*Release)(handle);
  // Events and memory objects mostly have one reference, so for them a first look would be wasted.
  constexpr bool kIsOftenCopied = kKind != ObjectKind::kEvent && kKind != ObjectKind::kMemory;
  if (kIsOftenCopied && objects_.release_unless_last(handle, kKind)) return (driver_.*Release)(handle);
  runtime::ReleaseResult result;
  runtime::catch_all([&] { result = objects_.lock().release(handle, kKind); });
  const cl_int status = ((result.is_last ? next() : driver_).*Release)(handle);
  // Set after the call, as a destructor callback inside it may release other objects.
  if (result.released_id != 0) released_id = result.released_id;
  return status;
}

template <auto Retain, auto Release, ObjectKind kKind, class Handle>
void ReferenceCountingLayer::count(api::Table& top) {
  (top.*Retain).template bind<&ReferenceCountingLayer::retain<Retain, kKind, Handle>>(*this);
  (top.*Release).template bind<&ReferenceCountingLayer::release<Release, kKind, Handle>>(*this);
}

ReferenceCountingLayer::ReferenceCountingLayer(api::Table& top, const api::Table& driver,
                                               runtime::ObjectTable& objects, Options options)
    : Layer(top), driver_(driver), objects_(objects) {
  using api::Table;
  count<&Table::clRetainContext, &Table::clReleaseContext, ObjectKind::kContext, cl_context>(top);
  count<&Table::clRetainCommandQueue, &Table::clReleaseCommandQueue, ObjectKind::kQueue, cl_command_queue>(
      top);
  count<&Table::clRetainMemObject, &Table::clReleaseMemObject, ObjectKind::kMemory, cl_mem>(top);
  if (options.counts_events)
    count<&Table::clRetainEvent, &Table::clReleaseEvent, ObjectKind::kEvent, cl_event>(top);
  count<&Table::clRetainKernel, &Table::clReleaseKernel, ObjectKind::kKernel, cl_kernel>(top);
  count<&Table::clRetainProgram, &Table::clReleaseProgram, ObjectKind::kProgram, cl_program>(top);
}

bool ReferenceCountingLayer::count_release_unless_last(const void* handle, ObjectKind kind) const {
  return objects_.release_unless_last(handle, kind);
}

trace::Id ReferenceCountingLayer::take_released_id() { return std::exchange(released_id, 0); }

cl_int ReferenceCountingLayer::retain_own_event(cl_event event) const {
  if (objects_.has_attached(ObjectKind::kEvent))
    runtime::catch_all([&] { objects_.lock().retain_own(event, ObjectKind::kEvent); });
  return driver_.clRetainEvent(event);
}

cl_int ReferenceCountingLayer::release_own_event(cl_event event) const {
  runtime::ReleaseResult result;
  if (objects_.has_attached(ObjectKind::kEvent))
    runtime::catch_all([&] { result = objects_.lock().release_own(event, ObjectKind::kEvent); });
  return (result.is_last ? next() : driver_).clReleaseEvent(event);
}

}  // namespace backstall::opencl
