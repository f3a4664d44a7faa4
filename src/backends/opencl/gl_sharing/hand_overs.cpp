// Acquiring and releasing, in order with the calling thread's GL context.

#include <algorithm>

#include "backends/opencl/device/sleeping_wait.hpp"
#include "backends/opencl/gl_sharing/copies.hpp"
#include "backends/opencl/gl_sharing/errand.hpp"
#include "backends/opencl/gl_sharing/habit.hpp"
#include "backends/opencl/gl_sharing/parts.hpp"
#include "backends/opencl/state/fence.hpp"
#include "runtime/fix_status.hpp"
#include "runtime/threads.hpp"

namespace backstall::opencl::gl_sharing {
namespace {

struct HandOver {
  cl_command_queue queue;
  std::shared_ptr<Group> group;
  SharedList objects;
  api::List<cl_event> waits;
  cl_event* event;
};

SharedList checked_objects(const Group& group, api::List<cl_mem> handles) {
  require(handles.well_formed(), CL_INVALID_VALUE);
  SharedList objects;
  for (cl_mem handle : handles.span()) {
    require(handle != nullptr, CL_INVALID_MEM_OBJECT);
    SharedEntry entry = look_up(&Books::memories, handle);
    require(entry.shared && !entry.is_view, CL_INVALID_GL_OBJECT);
    require(entry.shared->group.get() == &group, CL_INVALID_CONTEXT);
    objects.push_back(std::move(entry.shared));
  }
  return objects;
}

void give_event(const HandOver& call, const EventRef& marker, cl_command_type type) {
  if (call.event == nullptr) return;
  enter(&Books::events, marker.get(), EventEntry{type});
  succeed(next.clRetainEvent(marker.get()));
  *call.event = marker.get();
}

// Makes the chain wait for the fence, and for those that the private context has been told to wait for.
void wait_for_gl(Chain& chain, Group& group, const GlFence& fence) {
  const Gl* gl = &group.gl->gl();
  if (group.bridge_is_open() &&
      outcome_of([&] { group.bridge->cross(chain, {.after = {fence}}); }) == CL_SUCCESS)
    return;
  chain.also_after(Errand(group, true).send([gl, fence] {
    if (fence && !gl->has_passed(fence.get())) return false;
    gl->sleep_until_idle();
    return true;
  }));
}

void acquire(const HandOver& call) {
  Group& group = *call.group;
  // The private context waits for these by itself, before any later copy.
  const std::vector<cl_event> gl_events = note_awaited(call.waits);
  std::vector<cl_event> waits(call.waits.span().begin(), call.waits.span().end());
  std::erase_if(waits, [&](cl_event event) { return std::ranges::count(gl_events, event) > 0; });
  bool gl_is_awaited =
      !std::ranges::all_of(gl_events, [](cl_event event) { return api::has_ended(next, event); });

  Arrival arrival;
  if (!call.objects.empty()) {
    const runtime::DriverCallScope inside(api::id_of(api::Function::clEnqueueAcquireGLObjects));
    arrival.in_gl = group.gl->fence_callers_work();
    // Without an event, only a use of an object can tell whether GL has finished.
    gl_is_awaited |=
        call.event != nullptr && arrival.in_gl && !group.gl->gl().has_passed(arrival.in_gl.get());
  }
  Chain chain(call.queue, waits);
  if (!waits.empty() || group.gated()) {
    arrival.in_cl = chain.mark();
    // A copy in another queue may come to wait for it.
    chain.flush();
  }
  if (gl_is_awaited) wait_for_gl(chain, group, arrival.in_gl);

  for (const auto& shared : call.objects) {
    Arrival old = arrival;
    const std::lock_guard lock(books().mutex);
    if (shared->contents == Shared::Contents::kGls) shared->contents = Shared::Contents::kAcquired;
    std::swap(shared->arrival, old);
  }
  if (blind && !call.objects.empty()) {
    for (const EventRef& fetched : fetch(call.queue, call.objects)) chain.also_after(fetched);
    const std::lock_guard lock(books().mutex);
    for (const auto& shared : call.objects) shared->written = true;
  }
  if (call.event != nullptr || gl_is_awaited || blind)
    give_event(call, chain.mark(), CL_COMMAND_ACQUIRE_GL_OBJECTS);
}

// Gives the objects that some command has used.
std::vector<Departure> depart(const SharedList& objects) {
  std::vector<Departure> departures;
  departures.reserve(objects.size());
  for (const auto& shared : objects) {
    Arrival old;
    const std::lock_guard lock(books().mutex);
    std::swap(shared->arrival, old);
    if (std::exchange(shared->contents, Shared::Contents::kGls) != Shared::Contents::kHere) continue;
    departures.push_back(
        {shared, std::move(shared->fetched), std::exchange(shared->written, false), shared->crossed});
  }
  return departures;
}

void sleep_until_landed(const Group& group, cl_event landed) {
  policies::BackoffSchedule plan;
  {
    const std::lock_guard lock(ledger().mutex);
    const auto book = ledger().context(group.context);
    if (!book || book->has_unknowable_work) plan.give_up_after = kLongestOwnWait;
  }
  device::sleep_until_ended(next, {&landed, 1}, plan);
}

// The thread's next GL command must follow the copy, and GL cannot be told to wait for it.
void hold_up_caller(Group& group, const EventRef& landed) {
  if (runtime::inside_callback() || group.gl->caller() == PrivateContext::Caller::kHasNoContext) return;
  if (!group.gated()) return sleep_until_landed(group, landed.get());
  runtime::status_of(Fix::kSharing).skip("a release waited for a user event, so it could not hold up OpenGL");
  std::pair<platform::ThreadId, EventRef> entry(runtime::this_thread_id(), landed);
  const std::lock_guard lock(books().mutex);
  group.unawaited_landings.push_back(std::move(entry));
}

void release(const HandOver& call) {
  Group& group = *call.group;
  require(note_awaited(call.waits).empty(), CL_INVALID_EVENT);
  Chain chain(call.queue, call.waits.span());
  // First, so that a bad list changes nothing.
  if (call.waits.count > 0) chain.mark();
  const std::vector<Departure> departures = depart(call.objects);
  if (departures.empty()) {
    if (call.event != nullptr) give_event(call, chain.mark(), CL_COMMAND_RELEASE_GL_OBJECTS);
    return;
  }
  chain.follow_queue();
  flush_queues_of(call.waits.span());
  for (const Departure& departure : departures) chain.also_after(departure.fetched);
  const std::vector<EventRef> unordered = send_back(chain, group, departures);
  const EventRef landed = call.event != nullptr ? chain.mark() : chain.end();
  chain.flush();
  for (const Departure& departure : departures) {
    EventRef old = landed;
    const std::lock_guard lock(books().mutex);
    std::swap(departure.shared->left, old);
  }
  give_event(call, landed, CL_COMMAND_RELEASE_GL_OBJECTS);
  for (const EventRef& copied : unordered) hold_up_caller(group, copied);
  note_release(call.queue, landed.get());
}

template <auto Native, void (*Provided)(const HandOver&)>
cl_int hand_over(cl_command_queue queue, cl_uint object_count, const cl_mem* objects, cl_uint count,
                 const cl_event* waits, cl_event* event) {
  return outcome_of([&] {
    cl_context context = context_of(queue);
    require(context != nullptr, CL_INVALID_COMMAND_QUEUE);
    HandOver call{queue, group_of(context), {}, {count, waits}, event};
    if (!call.group) return succeed((next.*Native)(queue, object_count, objects, count, waits, event));
    call.objects = checked_objects(*call.group, {object_count, objects});
    require(call.waits.well_formed() && std::ranges::count(call.waits.span(), nullptr) == 0,
            CL_INVALID_EVENT_WAIT_LIST);
    Provided(call);
  });
}

}  // namespace

void await_landings(Group& group) {
  if (group.gated()) return;
  decltype(group.unawaited_landings) landings;
  {
    const std::lock_guard lock(books().mutex);
    landings.swap(group.unawaited_landings);
  }
  for (const auto& [thread, landed] : landings) {
    if (thread == runtime::this_thread_id()) hold_up_caller(group, landed);
  }
}

void install_hand_overs(api::Table& table) {
  table.clEnqueueAcquireGLObjects = hand_over<&api::Table::clEnqueueAcquireGLObjects, acquire>;
  table.clEnqueueReleaseGLObjects = hand_over<&api::Table::clEnqueueReleaseGLObjects, release>;
}

}  // namespace backstall::opencl::gl_sharing
