#include "backends/opengl/recording/recording_layer.hpp"

#include <optional>
#include <span>
#include <string>

#include "backends/opengl/recording/command_record.hpp"
#include "backends/opengl/recording/contexts.hpp"
#include "backends/opengl/recording/kernel_names.hpp"
#include "backends/opengl/recording/programs.hpp"
#include "backends/opengl/recording/storage.hpp"
#include "backends/opengl/state/context_layer.hpp"
#include "backends/opengl/state/uses.hpp"
#include "runtime/recorder/ranges.hpp"
#include "runtime/recorder/recorder_thread.hpp"

namespace backstall::opengl::recording {
namespace {

using trace::Operation;
using Timing = runtime::QuickCallRecord::Timing;

// Drivers commit memory when it is first used, so free memory is read at the next few waits after an
// allocation. Test: test_opengl.Findings.test_memory_that_the_driver_keeps_is_said_apart.
void read_free_memory(const RecordedCall& recorded) {
  ContextState& state = recorded.state;
  const Nanos now = recorded.log.now();
  if (state.memory_readings_due == 0 || now - state.memory_read_at < kMillisecond ||
      !recorded.context.driver->reports_free_memory || !recorded.context.allows_own_calls()) {
    return;
  }
  --state.memory_readings_due;
  GLint free_kibibytes = -1;
  recorded.context.driver->get_integer(GL_GPU_MEMORY_INFO_CURRENT_AVAILABLE_VIDMEM_NVX, &free_kibibytes);
  // Delay the next reading, so that readings take at most 2% of the time.
  state.memory_read_at = now + 50 * (recorded.log.now() - now);
  if (free_kibibytes >= 0)
    recorded.log.write(
        trace::FreeMemory{{}, state.queue, now, static_cast<std::uint64_t>(free_kibibytes) << 10});
}

bool is_build_status_query(const Call& call) {
  const Enum property = call.number(Parameter::kProperty);
  return call.effect == Effect::kAskBuild && (property == GL_COMPILE_STATUS || property == GL_LINK_STATUS);
}

bool is_quick(const Context* context, const Call& call) {
  if (call.effect == Effect::kAskBuild) return !is_build_status_query(call);
  if (call.effect == Effect::kReadQuery) return context == nullptr || !reads_back(context->bindings, call);
  // Programs poll fences in tight loops.
  if (call.effect == Effect::kAwaitFence) return call.get(Parameter::kTimeout) == 0;
  return api::operation_of(call.function) == Operation::kQuick;
}

void before_call(const RecordedCall& recorded) {
  const Call& call = recorded.call;
  if (recorded.state.queue == 0) {
    recorded.state.queue = note_queue(recorded.log, recorded.context);
    recorded.state.memory_readings_due = 1;
    read_free_memory(recorded);
  }
  switch (call.effect) {
    case Effect::kNameQuery:
    case Effect::kReadQuery:
      recorded.state.timers.stop_if_own_name(recorded.context, call.number(Parameter::kObject));
      for (const Name name : call.names()) recorded.state.timers.stop_if_own_name(recorded.context, name);
      break;
    case Effect::kMakeCurrent:
      if (call.get(Parameter::kContext) == recorded.context.handle) break;
      [[fallthrough]];
    case Effect::kDestroyContext:
    case Effect::kDestroyContexts: recorded.state.timers.collect(recorded.log, recorded.context); break;
    case Effect::kDeleteBuffers:
    case Effect::kDeleteTextures: read_free_memory(recorded); break;
    default: break;
  }
}

// Whether `after_quick_call` has anything to do.
bool has_records(Effect effect) {
  return effect == Effect::kDeleteFence || effect == Effect::kAwaitFence ||
         effect == Effect::kCreateTextures || effect == Effect::kLabel || effect == Effect::kDeleteProgram ||
         effect == Effect::kPushGroup || effect == Effect::kPopGroup || effect == Effect::kAttachShader ||
         effect == Effect::kDetachShader;
}

void after_quick_call(const RecordedCall& recorded, Word result) {
  switch (recorded.call.effect) {
    case Effect::kDeleteFence:
      recorded.with_group([&](GroupState& group) {
        if (const auto fence = group.fences.extract(recorded.call.get(Parameter::kSync)))
          recorded.log.write(trace::ReleasedEvent{{}, fence.mapped()});
      });
      break;
    case Effect::kAwaitFence:
      if (result == GL_ALREADY_SIGNALED || result == GL_CONDITION_SATISFIED)
        recorded.state.timers.collect(recorded.log, recorded.context);
      break;
    case Effect::kCreateTextures: note_storage(recorded); break;
    case Effect::kLabel:
      note_storage(recorded);
      note_names(recorded);
      break;
    case Effect::kPushGroup:
      runtime::push_range(recorded.log, recorded.state.debug_groups, text_of(recorded.call));
      note_names(recorded);
      break;
    case Effect::kPopGroup:
      runtime::pop_range(recorded.log, recorded.state.debug_groups);
      note_names(recorded);
      break;
    case Effect::kDeleteProgram: note_names(recorded); [[fallthrough]];
    case Effect::kAttachShader:
    case Effect::kDetachShader: note_program(recorded, result); break;
    default: break;
  }
}

void note_wait(const RecordedCall& recorded, Word result) {
  if (recorded.call.effect == Effect::kFinish) recorded.log.write(trace::WaitedFor{{}, recorded.state.queue});
  if (recorded.call.effect != Effect::kAwaitFence || result == GL_TIMEOUT_EXPIRED) return;
  recorded.with_group([&](GroupState& group) {
    const auto fence = group.fences.find(recorded.call.get(Parameter::kSync));
    if (fence != group.fences.end())
      recorded.log.write(trace::WaitedFor{}, std::as_bytes(std::span(&fence->second, 1)));
  });
}

void note_build_failure(const RecordedCall& recorded) {
  const Driver& driver = *recorded.context.driver;
  const auto get_log =
      recorded.call.function == api::Function::glGetShaderiv ? driver.get_shader_log : driver.get_program_log;
  std::string text(16 << 10, '\0');
  if (get_log != nullptr)
    get_log(recorded.call.number(Parameter::kObject), static_cast<GLsizei>(text.size()) - 1, nullptr,
            text.data());
  recorded.log.write_texts(trace::Build{}, {"", text.c_str()});
}

runtime::CallRecord::Pace pace_of(const Bindings& bindings, const Call& call) {
  const Operation operation = api::operation_of(call.function);
  const bool is_seldom_slow =
      call.effect == Effect::kFlush || (trace::enqueues(operation) && !reads_back(bindings, call));
  return is_seldom_slow ? runtime::CallRecord::Pace::kSeldomSlow : runtime::CallRecord::Pace::kMayBeSlow;
}

}  // namespace

// The driver writes to a variable of ours, which it leaves alone if it refuses the call. That tells a failed
// build from a failed query.
int RecordingLayer::query_build_status(Context* context, const Call& call) {
  GLint answer = -1;
  Call asked = call;
  asked.set(Parameter::kData, reinterpret_cast<std::uintptr_t>(&answer));
  forward(context, asked);
  if (answer != -1) *call.pointer<GLint>(Parameter::kData) = answer;
  return answer == GL_FALSE ? api::kGlBuildFailure : 0;
}

Word RecordingLayer::record_in_full(const RecordedCall& recorded) {
  const Call& call = recorded.call;
  const Operation operation = api::operation_of(call.function);
  runtime::CallRecord record(recorded.log, api::id_of(call.function),
                             pace_of(recorded.context.bindings, call));
  std::optional<CommandRecord> command;
  if (CommandRecord::is_needed(recorded.context.bindings, call))
    runtime::catch_all([&] { command.emplace(recorded, record.entered()); });
  record.start();
  const bool asks = is_build_status_query(call) && call.get(Parameter::kData) != 0;
  const int status = asks ? query_build_status(&recorded.context, call) : 0;
  const Word result = asks ? 0 : forward(&recorded.context, call);
  record.finish(status);
  runtime::catch_all([&] {
    if (command) command->end_timing(record);
    const bool changes_storage = operation == Operation::kAllocate || operation == Operation::kRelease ||
                                 call.effect == Effect::kMakeMipmaps;
    if (changes_storage && note_storage(recorded)) recorded.state.memory_readings_due = 3;
    if (command) command->write(record, result);
    if (operation == Operation::kBuild || call.effect == Effect::kCreateProgram ||
        call.effect == Effect::kSetSource)
      note_program(recorded, result);
    if (api::changes_program(call.effect) || call.effect == Effect::kBuildProgram) note_names(recorded);
    if (status != 0) note_build_failure(recorded);
    if (operation == Operation::kWait) note_wait(recorded, result);
    if (operation == Operation::kWait || call.effect == Effect::kSwap ||
        reads_back(recorded.context.bindings, call)) {
      recorded.state.timers.collect(recorded.log, recorded.context);
      read_free_memory(recorded);
    }
  });
  return result;
}

// For a call that has no current context, or may destroy it.
Word RecordingLayer::record_time_only(runtime::ThreadLog& log, Context* context, const Call& call) {
  runtime::CallRecord record(log, api::id_of(call.function), runtime::CallRecord::Pace::kMayBeSlow);
  record.start();
  const Word result = forward(context, call);
  record.finish(0);
  runtime::catch_all([&] {
    if (manages_contexts(call.effect)) note_context_call(log, call, result);
    // A new context may load a driver, whose exit handlers must run after the recorder's.
    runtime::start_recorder(call.effect == Effect::kCreateContext);
  });
  return result;
}

Word RecordingLayer::handle(Context* context, const Call& call) {
  runtime::ThreadLog* log = runtime::ThreadLog::current();
  std::optional<RecordedCall> recorded;
  // Once the recording has stopped, query names are no longer checked, so give ours back.
  if (log == nullptr && context != nullptr && context->recording)
    context->recording.as<ContextState>().timers.stop(*context);
  if (log == nullptr) return forward(context, call);
  if (context != nullptr && context->recording) {
    RepeatedTransfers& repeats = context->recording.as<ContextState>().repeated_transfers;
    if (auto repeat = repeats.begin(*log, call)) {
      const Word result = forward(context, call);
      if (repeat->finish()) repeats.forget();
      return result;
    }
  }
  if (context != nullptr) {
    runtime::catch_all([&] {
      before_call(
          recorded.emplace(RecordedCall{*log, *context, context->recording.as<ContextState>(), call}));
    });
  }
  if (!is_quick(context, call)) {
    return recorded && !manages_contexts(call.effect) ? record_in_full(*recorded)
                                                      : record_time_only(*log, context, call);
  }
  if (call.effect == Effect::kAskError) {
    const auto start = runtime::QuickCallRecord::start_of(*log, api::id_of(call.function), Timing::kSampled);
    const Word error = forward(context, call);
    if (error != GL_OUT_OF_MEMORY) {
      runtime::QuickCallRecord(*log, api::id_of(call.function), start).finish(0);
      return error;
    }
    runtime::CallRecord record(*log, api::id_of(call.function), runtime::CallRecord::Pace::kMayBeSlow);
    record.start();
    record.finish(api::kGlOutOfMemory);
    return error;
  }
  const bool writes_more = recorded && has_records(call.effect);
  runtime::QuickCallRecord record(*log, api::id_of(call.function),
                                  writes_more ? Timing::kAlways : Timing::kSampled);
  const Word result = forward(context, call);
  record.finish(0);
  if (writes_more) runtime::catch_all([&] { after_quick_call(*recorded, result); });
  return result;
}

}  // namespace backstall::opengl::recording
