// Records the functions for contexts, streams, events, launches and graphs. What it notes follows from the
// function's name and types.

#pragma once

#include "backends/cuda/api/streams.hpp"
#include "backends/cuda/recording/events.hpp"
#include "backends/cuda/recording/graphs.hpp"
#include "backends/cuda/recording/launches.hpp"
#include "backends/cuda/recording/streams.hpp"
#include "backends/cuda/recording/waits.hpp"
#include "runtime/recorder/recorder_thread.hpp"

namespace backstall::cuda::recording {

// Whether the function changes an executable graph, or makes one.
constexpr bool changes_graph(api::Function function) {
  const std::string_view name = api::source_name_of(function);
  return name.starts_with("cuGraphInstantiate") || name == "cuGraphNodeSetEnabled" ||
         (name.starts_with("cuGraphExec") && name != "cuGraphExecDestroy");
}

template <api::Function F, class... Arguments>
void note_graph_change([[maybe_unused]] const Recorder& recorder, Arguments... arguments) {
  using api::nth;
  constexpr std::string_view kName = api::source_name_of(F);
  if constexpr (kName.starts_with("cuGraphInstantiate")) {
    note_instantiation(recorder, *nth<0>(arguments...), nth<1>(arguments...));
  } else if constexpr (kName == "cuGraphExecUpdate") {
    note_graph_update(recorder, nth<0>(arguments...), nth<1>(arguments...));
  } else if constexpr (kName == "cuGraphExecChildGraphNodeSetParams") {
    note_child_graph_update(recorder, arguments...);
  } else if constexpr (kName == "cuGraphExecKernelNodeSetParams") {
    note_kernel_node_update(nth<0>(arguments...), nth<1>(arguments...), *nth<2>(arguments...));
  } else if constexpr (kName == "cuGraphExecMemcpyNodeSetParams") {
    note_copy_node_update(nth<0>(arguments...), nth<1>(arguments...), *nth<2>(arguments...));
  } else if constexpr (kName == "cuGraphNodeSetEnabled") {
    note_node_enabled(nth<0>(arguments...), nth<1>(arguments...), nth<2>(arguments...) != 0);
  } else if constexpr (kName == "cuGraphExecNodeSetParams") {
    const CUgraphNodeParams& node = *nth<2>(arguments...);
    if (node.type == CU_GRAPH_NODE_TYPE_KERNEL)
      note_kernel_node_update(nth<0>(arguments...), nth<1>(arguments...), node.kernel);
    if (node.type == CU_GRAPH_NODE_TYPE_MEMCPY)
      note_copy_node_update(nth<0>(arguments...), nth<1>(arguments...), node.memcpy.copyParams);
    if (node.type == CU_GRAPH_NODE_TYPE_GRAPH)
      note_child_graph_update(recorder, nth<0>(arguments...), nth<1>(arguments...), node.graph);
  }
}

// Returns the id of the stream or the event that the call is about to destroy, or of the command that it is
// about to wait for.
template <api::Function F, class... Arguments>
trace::Id before_call([[maybe_unused]] Arguments... arguments) {
  trace::Id id = 0;
  if constexpr (F == api::Function::cuStreamDestroy_v2) {
    runtime::catch_all([&] { id = forget_stream(arguments...); });
  } else if constexpr (F == api::Function::cuEventSynchronize) {
    runtime::catch_all([&] { id = command_of(arguments...); });
  } else if constexpr (F == api::Function::cuEventDestroy_v2) {
    runtime::catch_all([&] { id = forget_event(arguments...); });
  } else if constexpr (F == api::Function::cuGraphExecDestroy) {
    runtime::catch_all([&] { forget_graph(arguments...); });
  }
  return id;
}

// Follows a call that succeeded. `id` is what `before_call` returned.
template <api::Function F, class... Arguments>
void after_call([[maybe_unused]] Recorder& recorder, [[maybe_unused]] runtime::ThreadLog& log,
                [[maybe_unused]] trace::Id id, [[maybe_unused]] Arguments... arguments) {
  constexpr std::string_view kName = api::source_name_of(F);
  if constexpr (changes_graph(F)) {
    note_graph_change<F>(recorder, arguments...);
  } else if constexpr (api::kHas<CUcontext*, Arguments...>) {
    recorded_context(recorder, log, *api::argument<CUcontext*>(arguments...));
  } else if constexpr (api::kHas<CUstream*, Arguments...>) {
    // The handle may be that of a stream which ended unseen.
    forget_stream(*api::argument<CUstream*>(arguments...));
  } else if constexpr (kName == "cuEventCreate") {
    note_new_event(recorder, log, *api::nth<0>(arguments...));
  } else if constexpr (kName == "cuStreamDestroy") {
    if (id != 0) log.write(trace::Released{{}, id});
  } else if constexpr (kName == "cuStreamSynchronize") {
    note_stream_wait(recorder, log, api::stream_of<F>(arguments...));
  } else if constexpr (kName == "cuCtxSynchronize") {
    note_context_wait(recorder, log, api::argument<CUcontext>(arguments...));
  } else if constexpr (kName == "cuEventSynchronize") {
    note_event_wait(log, id);
  }
}

template <api::Function F, class... Arguments>
CUresult recorded_other(Recorder& recorder, runtime::ThreadLog& log,
                        const api::Entry<CUresult(Arguments...)>& real, Arguments... arguments) {
  runtime::CallRecord call(log, api::id_of(F), runtime::CallRecord::Pace::kMayBeSlow);
  const trace::Id id = before_call<F>(arguments...);
  call.start();
  const CUresult status = real(arguments...);
  call.finish(status);
  runtime::catch_all([&] {
    if (api::operation_of(F) == trace::Operation::kSetup) runtime::start_recorder(false);
    if (status == CUDA_SUCCESS) after_call<F>(recorder, log, id, arguments...);
  });
  return status;
}

template <api::Function F, class... Arguments>
CUresult recorded_quick([[maybe_unused]] Recorder& recorder, runtime::ThreadLog& log,
                        const api::Entry<CUresult(Arguments...)>& real, Arguments... arguments) {
  [[maybe_unused]] const trace::Id id = before_call<F>(arguments...);
  runtime::QuickCallRecord call(log, api::id_of(F), runtime::QuickCallRecord::Timing::kSampled);
  const CUresult status = real(arguments...);
  call.finish(status != CUDA_ERROR_NOT_READY ? status : CUDA_SUCCESS);
  if (status != CUDA_SUCCESS) return status;
  if constexpr (changes_graph(F)) {
    runtime::catch_all([&] { note_graph_change<F>(recorder, arguments...); });
  } else if constexpr (F == api::Function::cuEventDestroy_v2) {
    if (id != 0) log.write(trace::Released{{}, id});
  }
  return status;
}

// For work that neither runs a kernel nor names memory, such as an event's record or a host function.
template <api::Function F, class... Arguments>
CUresult recorded_enqueue(Recorder& recorder, runtime::ThreadLog& log,
                          const api::Entry<CUresult(Arguments...)>& real, Arguments... arguments) {
  constexpr std::string_view kName = api::source_name_of(F);
  constexpr bool kRecordsEvent = kName.starts_with("cuEventRecord");
  constexpr bool kWaitsForEvent = kName == "cuStreamWaitEvent";
  EnqueueRecord record(recorder, log, {F, api::stream_of<F>(arguments...)});
  record.start();
  const CUresult status = real(arguments...);
  const bool is_enqueued = record.finish(status);
  if (status != CUDA_SUCCESS) return status;
  runtime::catch_all([&] {
    auto* event = api::argument<CUevent>(arguments...);
    const trace::Id awaited = kWaitsForEvent ? command_of(event) : 0;
    const trace::Id command = is_enqueued ? record.write({.waits = {&awaited, awaited != 0 ? 1U : 0U}}) : 0;
    if (kRecordsEvent) set_command_of(event, command);
  });
  return status;
}

template <api::Function F, class... Arguments>
CUresult recorded_call(Recorder& recorder, runtime::ThreadLog& log,
                       const api::Entry<CUresult(Arguments...)>& real, Arguments... arguments) {
  if constexpr (F == api::Function::cuGraphLaunch) {
    return recorded_graph_launch(recorder, log, real, arguments...);
  } else if constexpr (api::operation_of(F) == trace::Operation::kLaunch) {
    LaunchRecord record(recorder, log, F, api::stream_of<F>(arguments...), launch_of(arguments...));
    return record.finish(real(arguments...));
  } else if constexpr (trace::enqueues(api::operation_of(F))) {
    return recorded_enqueue<F>(recorder, log, real, arguments...);
  } else if constexpr (api::operation_of(F) == trace::Operation::kQuick) {
    return recorded_quick<F>(recorder, log, real, arguments...);
  } else {
    return recorded_other<F>(recorder, log, real, arguments...);
  }
}

}  // namespace backstall::cuda::recording
