// The fix `waits`: sleep where the driver would spin.

#include "backends/opencl/fixes/fixes.hpp"
#include "backends/opencl/fixes/waits/driver_yields.hpp"
#include "backends/opencl/fixes/waits/full_queue.hpp"
#include "backends/opencl/fixes/waits/sleeping_waits.hpp"
#include "runtime/threads.hpp"

namespace backstall::opencl::fixes {
namespace {

using api::Function;
using trace::Operation;

// A map is checked like the read that would fetch the same bytes.
template <Function F, class... Arguments>
std::optional<api::Transfer> geometry_of([[maybe_unused]] Arguments... arguments) {
  if constexpr (api::operation_of(F) == Operation::kTransfer) {
    return api::transfer_of<F>(arguments...);
  } else if constexpr (api::kHas<cl_mem, Arguments...>) {
    api::Transfer map{.to_device = (api::nth<3>(arguments...) & CL_MAP_READ) == 0};
    if constexpr (F == Function::clEnqueueMapBuffer) {
      map.origin = {api::nth<4>(arguments...), 0, 0};
      map.region = {api::nth<5>(arguments...), 1, 1};
    } else if (api::nth<4>(arguments...) != nullptr && api::nth<5>(arguments...) != nullptr) {
      map.form = api::Transfer::Form::kImage;
      std::copy_n(api::nth<4>(arguments...), 3, map.origin.begin());
      std::copy_n(api::nth<5>(arguments...), 3, map.region.begin());
    }
    return map;
  } else {
    return std::nullopt;
  }
}

struct Waits {
  static inline api::Table next;

  static constexpr bool wraps(Function function) {
    return api::can_block(api::operation_of(function)) || api::operation_of(function) == Operation::kLaunch;
  }

  template <Function F, class Result, class... Arguments>
  static Result call(const api::Entry<Result(Arguments...)>& real, Arguments... arguments) {
    cl_command_queue queue = api::queue_of(arguments...);
    if constexpr (api::operation_of(F) == Operation::kLaunch) {
      LaunchOnFullQueue launch(queue);
      const cl_int status = real(arguments...);
      if (status == CL_SUCCESS) launch.finish();
      return status;
    } else {
      cl_mem memory = api::argument<cl_mem>(arguments...);
      std::optional<WriteTrial> trial;
      if (api::is_blocking<F>(arguments...) && (memory != nullptr || !api::kHas<cl_mem, Arguments...>)) {
        runtime::catch_all([&] {
          sleep_before({queue, api::list_of<cl_event>(arguments...), memory, geometry_of<F>(arguments...)},
                       trial);
        });
      }
      return real(arguments...);
    }
  }
};

cl_int finish(cl_command_queue queue) { return sleeping_finish(Waits::next, queue); }

cl_int wait_for_events(cl_uint count, const cl_event* events) {
  return sleeping_wait_for_events(Waits::next, {count, events});
}

cl_int release_memory(cl_mem memory) {
  runtime::catch_all([&] { sleep_before_release(memory); });
  return Waits::next.clReleaseMemObject(memory);
}

}  // namespace

void install_waits(api::Table& table) {
  api::wrap<Waits>(table);
  table.clFinish = finish;
  table.clWaitForEvents = wait_for_events;
  table.clReleaseMemObject = release_memory;
  add_reclaim_callback(drop_full_queue_markers);
  runtime::set_driver_yield_handler([](trace::FunctionId started_in) {
    // Another API's driver gets its work from calls that this layer does not see, so nothing would wake its
    // threads.
    if (started_in != trace::kNoFunction && !api::owns(started_in)) return false;
    yield_or_sleep();
    return true;
  });
}

}  // namespace backstall::opencl::fixes
