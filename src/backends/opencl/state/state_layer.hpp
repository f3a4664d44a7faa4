// The layer that keeps a StateTracker up to date. It sits below all fixes but `sharing`.

#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "backends/opencl/api/arguments.hpp"
#include "backends/opencl/api/layer.hpp"
#include "backends/opencl/state/state_tracker.hpp"

namespace backstall::opencl {

// It needs a ReferenceCountingLayer above it, as it takes every release that it sees for the last.
// state_layer.cpp handles commands and waits, and state_layer_objects.cpp the lives of objects.
class StateLayer : public api::Layer {
 public:
  struct Options {
    // What `doctor` measured for the device with this key.
    std::function<std::optional<DeviceCalibration>(const std::string& key)> calibration_of;
    std::string user_layers;  // A part of each device's key.
    // Whether a fix needs to know if releases block.
    bool times_releases = false;
  };

  StateLayer(api::Table& top, StateTracker& tracker, Options options);

  // For api::intercept.
  static constexpr bool intercepts(api::Function function) {
    const trace::Operation operation = api::operation_of(function);
    return trace::enqueues(operation) || operation == trace::Operation::kAllocate ||
           operation == trace::Operation::kSetup;
  }
  template <api::Function F, class Result, class... Arguments>
  Result call(const api::Entry<Result(Arguments...)>& real, Arguments... arguments);

 private:
  template <class Result, class... Arguments>
  api::Returned<Result> invoke_and_retry(cl_context context, const api::Entry<Result(Arguments...)>& real,
                                         Arguments... arguments);
  template <api::Function F, class Result, class... Arguments>
  Result enqueue(const api::Entry<Result(Arguments...)>& real, Arguments... arguments);
  template <api::Function F, class Result, class... Arguments>
  Result enqueue_tracked(const api::Entry<Result(Arguments...)>& real, Arguments... arguments);
  template <api::Function F, class Result, class... Arguments>
  void track_result(Result result, Arguments... arguments);
  void note_extension(std::string_view name);
  cl_int finish(cl_command_queue handle);
  cl_int wait_for_events(cl_uint count, const cl_event* events);

  void bind_object_functions(api::Table& top);
  DeviceState* device_state(cl_device_id handle);
  void track_context(cl_context handle);
  void track_queue(cl_command_queue handle, cl_context context, cl_device_id device);
  void track_memory(cl_mem handle, bool is_foreign);
  void track_shared_memory(cl_context context, const void* start, std::size_t size);
  void expect_unpredictable_work(cl_context handle);
  void end_context(ContextState& context);
  cl_int release_context(cl_context handle);
  cl_int release_queue(cl_command_queue handle);
  cl_int release_memory(cl_mem handle);
  cl_int set_destructor_callback(cl_mem handle, void (*callback)(cl_mem, void*), void* user_data);
  void free_shared_memory(cl_context context, void* start);
  cl_event create_user_event(cl_context context, cl_int* error);
  cl_int set_user_event_status(cl_event event, cl_int new_status);
  cl_int set_queue_property(cl_command_queue handle, cl_command_queue_properties flags, cl_bool enable,
                            cl_command_queue_properties* old_flags);
  cl_int get_context_info(cl_context context, cl_context_info name, std::size_t room, void* value,
                          std::size_t* size);
  cl_int get_queue_info(cl_command_queue queue, cl_command_queue_info name, std::size_t room, void* value,
                        std::size_t* size);

  // Runs `change(state)` under the tracker's lock, and lets no exception out.
  template <class Change>
  void update(Change&& change);

  StateTracker& tracker_;
  Options options_;
};

}  // namespace backstall::opencl
