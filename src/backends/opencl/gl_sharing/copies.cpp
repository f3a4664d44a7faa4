#include "backends/opencl/gl_sharing/copies.hpp"

#include <algorithm>

#include "backends/opencl/api/info.hpp"
#include "backends/opencl/gl_sharing/errand.hpp"
#include "backends/opencl/gl_sharing/habit.hpp"
#include "backends/opencl/state/fence.hpp"
#include "policies/backoff.hpp"
#include "runtime/fix_status.hpp"

namespace backstall::opencl::gl_sharing {
namespace {

using Contents = Shared::Contents;
constexpr std::array<std::size_t, 3> kCorner{};
constexpr const char* kBridgeFailed = "the bridge failed, so some copies went through the host";

// An object whose contents this thread has undertaken to fetch.
struct Order {
  std::shared_ptr<Shared> shared;
  Arrival arrival;
  EventRef left;
  EventRef fetched;
  bool crossed = false;
};

// A program may delete an object as soon as it has released it.
template <class Place>
void copy_unless_gone(PrivateContext& gl, const GlObject& object, const Place& place, Way way) {
  const cl_int status = outcome_of([&] { gl.packer().copy(object, place, way); });
  require(status != CL_OUT_OF_RESOURCES && status != CL_OUT_OF_HOST_MEMORY, status);
  if (status == CL_SUCCESS) runtime::status_of(Fix::kSharing).count_action();
}

EventRef map_twin(Chain& chain, const Shared& shared, cl_map_flags flags, Rows& rows) {
  return chain.then([&](cl_command_queue queue, cl_uint count, const cl_event* waits, cl_event* event) {
    cl_int status = CL_SUCCESS;
    void* start = shared.is_linear()
                      ? next.clEnqueueMapBuffer(queue, shared.twin, CL_FALSE, flags, 0, shared.object.bytes(),
                                                count, waits, event, &status)
                      : next.clEnqueueMapImage(queue, shared.twin, CL_FALSE, flags, kCorner.data(),
                                               shared.object.extent.data(), &rows.row_pitch,
                                               &rows.slice_pitch, count, waits, event, &status);
    rows.start = static_cast<std::byte*>(start);
    if (shared.object.type == CL_GL_OBJECT_TEXTURE1D_ARRAY && rows.slice_pitch != 0)
      rows.row_pitch = rows.slice_pitch;
    return status;
  });
}

// The queue maps the twin, waits for the private context to copy, and unmaps it.
EventRef copy_through_host(Chain& chain, const Shared& shared, Way way, const GlFence& after = nullptr) {
  Errand errand(*shared.group, true);
  Rows rows;
  const EventRef mapped =
      map_twin(chain, shared, way == Way::kOutOfGl ? CL_MAP_WRITE_INVALIDATE_REGION : CL_MAP_READ, rows);
  chain.flush();
  chain.also_after(errand.send([=, gl = shared.group->gl.get(), object = shared.object] {
    const cl_int status = api::execution_status(next, mapped.get());
    // The unmap fails by itself.
    if (status < CL_COMPLETE) return true;
    if (status != CL_COMPLETE || (after && !gl->gl().has_passed(after.get()))) return false;
    // A status query is no synchronisation point.
    cl_event handle = mapped.get();
    succeed(next.clWaitForEvents(1, &handle));
    copy_unless_gone(*gl, object, rows, way);
    return true;
  }));
  return errand.keep_until_done(chain.then(next.clEnqueueUnmapMemObject, shared.twin, rows.start));
}

std::vector<const Transit*> transits_of(const SharedList& objects) {
  std::vector<const Transit*> transits;
  transits.reserve(objects.size());
  for (const auto& shared : objects) transits.push_back(shared->transit.get());
  return transits;
}

// OpenCL's half of a crossing: between the transits and the twins.
EventRef copy_transits(Chain& chain, const Bridge& bridge, const SharedList& objects, Way way) {
  const bool out = way == Way::kOutOfGl;
  const std::vector<const Transit*> transits = transits_of(objects);
  bridge.take(chain, transits);
  const cl_int status = outcome_of([&] {
    for (const auto& shared : objects) {
      cl_mem transit = shared->transit->cl.get();
      cl_mem twin = shared->twin;
      const std::size_t* extent = shared->object.extent.data();
      if (shared->is_linear()) {
        chain.then(next.clEnqueueCopyBuffer, out ? transit : twin, out ? twin : transit, 0, 0,
                   shared->object.bytes());
      } else if (out) {
        chain.then(next.clEnqueueCopyBufferToImage, transit, twin, 0, kCorner.data(), extent);
      } else {
        chain.then(next.clEnqueueCopyImageToBuffer, twin, transit, kCorner.data(), extent, 0);
      }
    }
  });
  EventRef end = bridge.give_back(chain, transits);
  succeed(status);
  return end;
}

void fetch_over_bridge(cl_command_queue queue, Group& group, const std::vector<Order*>& orders) {
  Chain chain(queue);
  Bridge::Crossing crossing;
  for (const Order* order : orders) {
    chain.also_after(order->arrival.in_cl);
    crossing.transits.push_back(order->shared->transit.get());
    crossing.after.push_back(order->arrival.in_gl);
    // OpenCL may still be using the transit that GL is about to overwrite.
    if (!order->left || api::has_ended(next, order->left.get())) continue;
    chain.also_after(order->left);
    crossing.chain_will_end = [&] { return group.bridge_is_open(); };
  }
  crossing.gl_work = [&] {
    for (const Order* order : orders) {
      copy_unless_gone(*group.gl, order->shared->object, *order->shared->transit->gl, Way::kOutOfGl);
    }
  };
  group.bridge->cross(chain, crossing);
  SharedList objects;
  objects.reserve(orders.size());
  for (const Order* order : orders) objects.push_back(order->shared);
  const EventRef last = copy_transits(chain, *group.bridge, objects, Way::kOutOfGl);
  chain.flush();
  for (Order* order : orders) {
    order->fetched = last;
    order->crossed = true;
  }
}

cl_command_queue side_queue_of(Shared& shared) {
  if (shared.side_queue) return shared.side_queue.get();
  cl_context context = shared.group->context;
  const auto devices = api::info_list<cl_device_id>(next.clGetContextInfo, CL_CONTEXT_DEVICES, context);
  shared.side_queue = api::Queue(next, next.clCreateCommandQueue(context, devices.at(0), 0, nullptr));
  require(static_cast<bool>(shared.side_queue), CL_OUT_OF_RESOURCES);
  return shared.side_queue.get();
}

void carry_out(cl_command_queue queue, std::vector<Order>& orders) {
  Group& group = *orders.front().shared->group;
  std::vector<Order*> bridged;
  for (Order& order : orders) {
    if (order.shared->transit && queue != nullptr && group.bridge_is_open()) bridged.push_back(&order);
  }
  if (!bridged.empty() && outcome_of([&] { fetch_over_bridge(queue, group, bridged); }) != CL_SUCCESS)
    runtime::status_of(Fix::kSharing).skip(kBridgeFailed);
  for (Order& order : orders) {
    if (order.fetched) continue;
    // Behind a command that waits for the program, the copy would hold up uses in other queues.
    Chain chain(queue == nullptr || group.gated() ? side_queue_of(*order.shared) : queue);
    chain.also_after(order.arrival.in_cl);
    chain.also_after(order.left);
    order.fetched = copy_through_host(chain, *order.shared, Way::kOutOfGl, order.arrival.in_gl);
    chain.flush();
  }
}

std::vector<Order> undertake(const SharedList& objects) {
  std::vector<Order> orders;
  orders.reserve(objects.size());
  const std::lock_guard lock(books().mutex);
  for (const auto& shared : objects) {
    if (shared->contents != Contents::kAcquired) continue;
    shared->contents = Contents::kComing;
    orders.push_back({shared, shared->arrival, shared->left});
  }
  return orders;
}

// True if the caller's GL context now waits for all that the private one has been given.
bool send_over_bridge(Chain& chain, Group& group, const SharedList& written) {
  Bridge::Crossing crossing{
      .transits = transits_of(written),
      .holds_up_caller = group.gl->caller() == PrivateContext::Caller::kHasTheSharedOne};
  if (!written.empty()) {
    copy_transits(chain, *group.bridge, written, Way::kIntoGl);
    crossing.chain_will_end = [&] { return group.bridge_is_open(); };
    crossing.gl_work = [&] {
      for (const auto& shared : written)
        copy_unless_gone(*group.gl, shared->object, *shared->transit->gl, Way::kIntoGl);
    };
    crossing.caller_sleeps = crossing.holds_up_caller && thread_waits_after_releases();
  }
  if (!written.empty() || crossing.holds_up_caller) group.bridge->cross(chain, crossing);
  return crossing.holds_up_caller;
}

}  // namespace

std::vector<EventRef> fetch(cl_command_queue queue, const SharedList& objects) {
  std::vector<Order> orders = undertake(objects);
  const cl_int status = orders.empty() ? CL_SUCCESS : outcome_of([&] { carry_out(queue, orders); });
  for (Order& order : orders) {
    const std::lock_guard lock(books().mutex);
    order.shared->contents = order.fetched ? Contents::kHere : Contents::kAcquired;
    order.shared->crossed = order.crossed;
    std::swap(order.shared->fetched, order.fetched);
  }
  succeed(status);

  std::vector<EventRef> events;
  events.reserve(objects.size());
  for (const auto& shared : objects) {
    // Another thread may be enqueueing the copy right now.
    policies::sleep_until({.give_up_after = kLongestOwnWait}, [&] {
      const std::lock_guard lock(books().mutex);
      if (shared->contents == Contents::kHere && std::ranges::count(events, shared->fetched) == 0)
        events.push_back(shared->fetched);
      return shared->contents != Contents::kComing;
    });
  }
  return events;
}

std::vector<EventRef> send_back(Chain& chain, Group& group, const std::vector<Departure>& departures) {
  SharedList bridged;
  SharedList hosted;
  std::vector<EventRef> over_bridge;
  std::vector<EventRef> unordered;
  for (const Departure& departure : departures) {
    if (departure.written) {
      (departure.crossed && group.bridge_is_open() ? bridged : hosted).push_back(departure.shared);
    } else if (!api::has_ended(next, departure.fetched.get())) {
      (departure.crossed ? over_bridge : unordered).push_back(departure.fetched);
    }
  }
  bool caller_waits = false;
  const auto send = [&] { caller_waits = send_over_bridge(chain, group, bridged); };
  if ((!bridged.empty() || !over_bridge.empty()) && outcome_of(send) != CL_SUCCESS) {
    runtime::status_of(Fix::kSharing).skip(kBridgeFailed);
    std::ranges::move(std::exchange(bridged, {}), std::back_inserter(hosted));
  }
  if (!caller_waits) {
    if (!bridged.empty()) over_bridge.push_back(chain.end());
    std::ranges::move(over_bridge, std::back_inserter(unordered));
  }
  for (const auto& shared : hosted) unordered.push_back(copy_through_host(chain, *shared, Way::kIntoGl));
  return unordered;
}

}  // namespace backstall::opencl::gl_sharing
