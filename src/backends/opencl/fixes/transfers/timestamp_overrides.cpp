#include "backends/opencl/fixes/transfers/timestamp_overrides.hpp"

#include <algorithm>
#include <mutex>
#include <unordered_map>

#include "backends/opencl/api/info.hpp"
#include "runtime/runtime.hpp"

namespace backstall::opencl::fixes {
namespace {

constexpr std::array<cl_profiling_info, 3> kLentTimes{
    CL_PROFILING_COMMAND_QUEUED, CL_PROFILING_COMMAND_SUBMIT, CL_PROFILING_COMMAND_START};

struct Lent {
  std::array<cl_ulong, kLentTimes.size()> times{};
  std::uint32_t references = 1;
};

struct TimestampOverrides {
  std::mutex mutex;
  std::unordered_map<cl_event, Lent> events;
};

api::Table next;

template <class Visitor>
void visit_loan(cl_event event, Visitor&& visit) {
  if (!runtime::exists_in_process<TimestampOverrides>()) return;
  auto& loans = runtime::per_process<TimestampOverrides>();
  const std::lock_guard lock(loans.mutex);
  const auto found = loans.events.find(event);
  if (found == loans.events.end()) return;
  visit(found->second);
  if (found->second.references == 0) loans.events.erase(found);
}

cl_int retain_event(cl_event event) {
  visit_loan(event, [](Lent& lent) { ++lent.references; });
  return next.clRetainEvent(event);
}

cl_int release_event(cl_event event) {
  visit_loan(event, [](Lent& lent) { --lent.references; });
  return next.clReleaseEvent(event);
}

cl_int get_profiling_info(cl_event event, cl_profiling_info name, std::size_t room, void* value,
                          std::size_t* size) {
  const cl_int status = next.clGetEventProfilingInfo(event, name, room, value, size);
  const auto place = static_cast<std::size_t>(std::ranges::find(kLentTimes, name) - kLentTimes.begin());
  if (status != CL_SUCCESS || place == kLentTimes.size()) return status;
  visit_loan(event, [&](const Lent& lent) {
    api::Reply{room, value, size}.amend<cl_ulong>([&](cl_ulong) { return lent.times.at(place); });
  });
  return status;
}

}  // namespace

void lend_start_times(cl_event first, cl_event last) {
  Lent lent;
  for (std::size_t i = 0; i < kLentTimes.size(); ++i) {
    // It fails on a queue that does not profile, and so will the program's query.
    if (next.clGetEventProfilingInfo(first, kLentTimes.at(i), sizeof(cl_ulong), &lent.times.at(i), nullptr) !=
        CL_SUCCESS)
      return;
  }
  auto& loans = runtime::per_process<TimestampOverrides>();
  const std::lock_guard lock(loans.mutex);
  loans.events[last] = lent;
}

void install_lent_timestamps(api::Table& table) {
  next = table;
  table.clRetainEvent = retain_event;
  table.clReleaseEvent = release_event;
  table.clGetEventProfilingInfo = get_profiling_info;
}

}  // namespace backstall::opencl::fixes
