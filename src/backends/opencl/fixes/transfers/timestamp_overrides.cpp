#include "backends/opencl/fixes/transfers/timestamp_overrides.hpp"

#include <algorithm>
#include <array>

#include "backends/opencl/api/info.hpp"

namespace backstall::opencl::fixes {
namespace {

constexpr std::array<cl_profiling_info, 3> kOverriddenTimes{
    CL_PROFILING_COMMAND_QUEUED, CL_PROFILING_COMMAND_SUBMIT, CL_PROFILING_COMMAND_START};

struct FirstChunkTimes {
  std::array<cl_ulong, kOverriddenTimes.size()> times{};
};

}  // namespace

void TimestampOverrides::add(cl_event first, cl_event last) {
  FirstChunkTimes state;
  for (std::size_t i = 0; i < kOverriddenTimes.size(); ++i) {
    // This fails on a queue that does not profile, and so will the program's query.
    if (next_.clGetEventProfilingInfo(first, kOverriddenTimes.at(i), sizeof(cl_ulong), &state.times.at(i),
                                      nullptr) != CL_SUCCESS)
      return;
  }
  if (!objects_.lock().attach(last, runtime::ObjectKind::kEvent, state)) ++overridden_events_;
}

// A forked child keeps the count, but has no table yet, and making one here could throw.
bool TimestampOverrides::has_overrides() const {
  return overridden_events_ > 0 && objects_.has_attached(runtime::ObjectKind::kEvent);
}

cl_int TimestampOverrides::release_event(cl_event event) {
  if (has_overrides() && objects_.lock().detach<FirstChunkTimes>(event)) --overridden_events_;
  return next_.clReleaseEvent(event);
}

cl_int TimestampOverrides::get_profiling_info(cl_event event, cl_profiling_info name, std::size_t room,
                                              void* value, std::size_t* size) {
  const cl_int status = next_.clGetEventProfilingInfo(event, name, room, value, size);
  const auto index =
      static_cast<std::size_t>(std::ranges::find(kOverriddenTimes, name) - kOverriddenTimes.begin());
  if (status != CL_SUCCESS || index == kOverriddenTimes.size() || !has_overrides()) return status;
  const auto objects = objects_.lock();
  if (const auto* state = objects.find<FirstChunkTimes>(event))
    api::Reply{room, value, size}.amend<cl_ulong>([&](cl_ulong) { return state->times.at(index); });
  return status;
}

TimestampOverrides::TimestampOverrides(api::Table& top, const api::Table& next, runtime::ObjectTable& objects)
    : next_(next), objects_(objects) {
  top.clReleaseEvent.bind<&TimestampOverrides::release_event>(*this);
  top.clGetEventProfilingInfo.bind<&TimestampOverrides::get_profiling_info>(*this);
}

}  // namespace backstall::opencl::fixes
