// To time commands, Backstall turns profiling on in every queue. This layer hides that from the program, and
// also hides the extra references that Backstall holds on events.

#pragma once

#include <atomic>
#include <cstddef>
#include <mutex>
#include <optional>
#include <unordered_map>
#include <vector>

#include "backends/opencl/api/layer.hpp"
#include "backends/opencl/recording/collector.hpp"
#include "runtime/objects/object_table.hpp"
#include "runtime/per_process.hpp"

namespace backstall::opencl::recording {

class ForcedProfilingLayer : public api::Layer {
 public:
  using CreateQueue = api::Entry<decltype(::clCreateCommandQueueWithProperties)>;

  // A queue gets profiling only if `is_recording` returns true as the queue is created.
  ForcedProfilingLayer(api::Table& top, runtime::ObjectTable& objects, TimingCollector& collector,
                       bool (*is_recording)());

  // `create` is clCreateCommandQueueWithProperties, or the extension function of the same signature.
  cl_command_queue create_profiled_queue(CreateQueue create, cl_context context, cl_device_id device,
                                         const cl_queue_properties* properties, cl_int* error);

  // Whether the queue profiles only for Backstall's sake.
  [[nodiscard]] bool is_forced(cl_command_queue queue) const { return request_for(queue).has_value(); }

 private:
  using Properties = std::vector<cl_queue_properties>;

  // How the program asked for a queue.
  struct Request {
    std::optional<CreateQueue> create;  // Empty for clCreateCommandQueue.
    cl_command_queue_properties flags = 0;
    Properties list;  // Empty for a null pointer.
  };
  // The queues that profile only for Backstall's sake. They are not in the object table, because an entry
  // must outlive its queue, as the queue's events may. It goes when the driver reuses the handle.
  struct ForcedQueues {
    std::mutex mutex;
    std::unordered_map<cl_command_queue, Request> requests;
    std::atomic<bool> any{false};
  };

  void remember(cl_command_queue queue, std::optional<Request> request);
  [[nodiscard]] std::optional<Request> request_for(cl_command_queue queue) const;
  [[nodiscard]] bool may_add_profiling(cl_command_queue_properties flags) const;

  cl_command_queue create_queue(cl_context context, cl_device_id device, cl_command_queue_properties flags,
                                cl_int* error);
  cl_command_queue create_queue_with_properties(cl_context context, cl_device_id device,
                                                const cl_queue_properties* properties, cl_int* error);
  cl_int set_queue_property(cl_command_queue queue, cl_command_queue_properties flags, cl_bool enable,
                            cl_command_queue_properties* old_flags);
  template <auto Query, cl_uint kReferenceCount, class Object>
  cl_int get_info(Object object, cl_uint name, std::size_t room, void* value, std::size_t* size);
  cl_int get_queue_info(cl_command_queue queue, cl_command_queue_info name, std::size_t room, void* value,
                        std::size_t* size);
  cl_int get_profiling_info(cl_event event, cl_profiling_info name, std::size_t room, void* value,
                            std::size_t* size) const;
  template <auto Release, class Object>
  cl_int release_after_events(Object object);
  cl_int set_destructor_callback(cl_mem memory, void (*callback)(cl_mem, void*), void* data);
  [[nodiscard]] bool release_may_run_callback(cl_mem memory) const;
  cl_int release_memory(cl_mem memory);

  runtime::ObjectTable& objects_;
  TimingCollector& collector_;
  bool (*is_recording_)();
  runtime::PerProcess<ForcedQueues> forced_;
  std::atomic<bool> has_destructor_callbacks_{false};
};

}  // namespace backstall::opencl::recording
