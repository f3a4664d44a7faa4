#include "backends/opengl/recording/recording_layer.hpp"

#include "backends/opengl/recording/command.hpp"
#include "backends/opengl/recording/names.hpp"
#include "backends/opengl/recording/storage.hpp"
#include "backends/opengl/state/context_layer.hpp"
#include "backends/opengl/state/uses.hpp"
#include "runtime/recorder/recorder_thread.hpp"

namespace backstall::opengl::recording {
namespace {

using opengl::Effect;
using opengl::Parameter;
using trace::Operation;

struct Renderers {
  std::mutex mutex;
  std::unordered_map<std::string, trace::Id> ids;
};

void note_context(runtime::ThreadLog& log, const opengl::Driver& driver, ContextBook& book) {
  auto& renderers = runtime::per_process<Renderers>();
  const std::lock_guard lock(renderers.mutex);
  trace::Id& device = renderers.ids[driver.renderer];
  if (device == 0) {
    device = log.process.new_id();
    log.write_texts(trace::Device{{}, device, driver.is_software ? 0U : 1U, 0, 0},
                    {driver.renderer, driver.vendor, driver.version, ""});
  }
  book.queue = log.process.new_id();
  log.write(trace::Queue{{}, book.queue, device, 0, 1});
}

// Drivers commit memory at its first use, so it is read again at the next few waits.
void read_driver_memory(const GlScene& scene) {
  ContextBook& book = scene.book;
  const Nanos now = scene.log.now();
  if (book.memory_readings_due == 0 || now - book.memory_read_at < kMillisecond ||
      !scene.context.driver->tells_free_memory || !scene.context.allows_own_calls()) {
    return;
  }
  --book.memory_readings_due;
  GLint free_kibibytes = -1;
  scene.context.driver->get_integer(GL_GPU_MEMORY_INFO_CURRENT_AVAILABLE_VIDMEM_NVX, &free_kibibytes);
  // A slow answer is asked for less often.
  book.memory_read_at = now + 50 * (scene.log.now() - now);
  if (free_kibibytes >= 0)
    scene.log.write(trace::FreeMemory{{}, book.queue, now, static_cast<std::uint64_t>(free_kibibytes) << 10});
}

bool asks_about_a_build(const opengl::Call& call) {
  const opengl::Enum property = call.number(Parameter::kProperty);
  return call.effect == Effect::kAskBuild && (property == GL_COMPILE_STATUS || property == GL_LINK_STATUS);
}

bool is_quick(const opengl::Context* context, const opengl::Call& call) {
  if (call.effect == Effect::kAskBuild) return !asks_about_a_build(call);
  if (call.effect == Effect::kReadQuery)
    return context == nullptr || !opengl::reads_back(context->bindings, call);
  // Programs poll fences in tight loops.
  if (call.effect == Effect::kAwaitFence) return call.get(Parameter::kTimeout) == 0;
  return api::operation_of(call.function) == Operation::kQuick;
}

void before_gl_call(const GlScene& scene) {
  const opengl::Call& call = scene.call;
  if (scene.book.queue == 0) {
    note_context(scene.log, *scene.context.driver, scene.book);
    scene.book.memory_readings_due = 1;
    read_driver_memory(scene);
  }
  switch (call.effect) {
    case Effect::kNameQuery:
    case Effect::kReadQuery:
      scene.book.timers.yield_name(scene.context, call.number(Parameter::kObject));
      for (const opengl::Name name : call.names()) scene.book.timers.yield_name(scene.context, name);
      break;
    case Effect::kMakeCurrent:
      if (call.get(Parameter::kContext) == scene.context.handle) break;
      [[fallthrough]];
    case Effect::kDestroyContext:
    case Effect::kDestroyContexts: scene.book.timers.collect(scene.log, scene.context); break;
    case Effect::kDeleteBuffers:
    case Effect::kDeleteTextures: read_driver_memory(scene); break;
    default: break;
  }
}

void after_quick_call(const GlScene& scene, opengl::Word result) {
  switch (scene.call.effect) {
    case Effect::kDeleteFence:
      scene.with_group([&](GroupBook& group) {
        if (const auto fence = group.fences.extract(scene.call.get(Parameter::kSync)))
          scene.log.write(trace::Released{{}, fence.mapped()});
      });
      break;
    case Effect::kAwaitFence:
      if (result == GL_ALREADY_SIGNALED || result == GL_CONDITION_SATISFIED)
        scene.book.timers.collect(scene.log, scene.context);
      break;
    case Effect::kCreateTextures: note_storage(scene); break;
    case Effect::kLabel: note_storage(scene); [[fallthrough]];
    case Effect::kDeleteProgram:
    case Effect::kPushGroup:
    case Effect::kPopGroup: note_names(scene); break;
    default: break;
  }
}

void note_gl_wait(const GlScene& scene, opengl::Word result) {
  if (scene.call.effect == Effect::kFinish) scene.log.write(trace::WaitedFor{{}, scene.book.queue});
  if (scene.call.effect != Effect::kAwaitFence || result == GL_TIMEOUT_EXPIRED) return;
  scene.with_group([&](GroupBook& group) {
    const auto fence = group.fences.find(scene.call.get(Parameter::kSync));
    if (fence != group.fences.end())
      scene.log.write(trace::WaitedFor{}, std::as_bytes(std::span(&fence->second, 1)));
  });
}

void note_build_failure(const GlScene& scene) {
  const opengl::Driver& driver = *scene.context.driver;
  const auto get_log =
      scene.call.function == api::Function::glGetShaderiv ? driver.get_shader_log : driver.get_program_log;
  std::string text(16 << 10, '\0');
  if (get_log != nullptr)
    get_log(scene.call.number(Parameter::kObject), static_cast<GLsizei>(text.size()) - 1, nullptr,
            text.data());
  scene.log.write_texts(trace::Build{}, {"", text.c_str()});
}

runtime::CallRecord::Pace pace_of(const opengl::Bindings& bindings, const opengl::Call& call) {
  const Operation operation = api::operation_of(call.function);
  const bool is_seldom_slow =
      call.effect == Effect::kFlush || (trace::enqueues(operation) && !opengl::reads_back(bindings, call));
  return is_seldom_slow ? runtime::CallRecord::Pace::kSeldomSlow : runtime::CallRecord::Pace::kMayBeSlow;
}

}  // namespace

// The answer goes through a variable of ours, which tells a failed build from a refused question.
int RecordingLayer::ask_about_build(opengl::Context* context, const opengl::Call& call) {
  GLint answer = -1;
  opengl::Call asked = call;
  asked.set(Parameter::kData, reinterpret_cast<std::uintptr_t>(&answer));
  forward(context, asked);
  if (answer != -1) *call.pointer<GLint>(Parameter::kData) = answer;
  return answer == GL_FALSE ? api::kGlBuildFailure : 0;
}

Word RecordingLayer::record_in_full(const GlScene& scene) {
  const opengl::Call& call = scene.call;
  const Operation operation = api::operation_of(call.function);
  runtime::CallRecord record(scene.log, api::id_of(call.function), pace_of(scene.context.bindings, call));
  std::optional<GlCommand> command;
  if (GlCommand::is_made_by(scene.context.bindings, call))
    runtime::catch_all([&] { command.emplace(scene, record.entered()); });
  record.start();
  const bool asks = asks_about_a_build(call) && call.get(Parameter::kData) != 0;
  const int status = asks ? ask_about_build(&scene.context, call) : 0;
  const opengl::Word result = asks ? 0 : forward(&scene.context, call);
  record.finish(status);
  runtime::catch_all([&] {
    if (command) command->end_timing(record);
    const bool changes_storage = operation == Operation::kAllocate || operation == Operation::kRelease ||
                                 call.effect == Effect::kMakeMipmaps;
    if (changes_storage && note_storage(scene)) scene.book.memory_readings_due = 3;
    if (command) command->write(record, result);
    if (status != 0) note_build_failure(scene);
    if (operation == Operation::kWait) note_gl_wait(scene, result);
    if (operation == Operation::kWait || call.effect == Effect::kSwap ||
        opengl::reads_back(scene.context.bindings, call)) {
      scene.book.timers.collect(scene.log, scene.context);
      read_driver_memory(scene);
    }
  });
  return result;
}

// For a call that has no context, or may end it.
Word RecordingLayer::record_time_only(runtime::ThreadLog& log, opengl::Context* context,
                                      const opengl::Call& call) {
  runtime::CallRecord record(log, api::id_of(call.function), runtime::CallRecord::Pace::kMayBeSlow);
  record.start();
  const opengl::Word result = forward(context, call);
  record.finish(0);
  // The driver's exit handlers must run after the collector's.
  runtime::catch_all([&] { runtime::start_recorder(call.effect == Effect::kCreateContext); });
  return result;
}

Word RecordingLayer::handle(opengl::Context* context, const opengl::Call& call) {
  runtime::ThreadLog* log = runtime::ThreadLog::current();
  std::optional<GlScene> scene;
  // Even with the recording over, our queries must keep out of the program's way.
  if (log == nullptr && context != nullptr && context->recording)
    context->recording.as<ContextBook>().timers.give_up(*context);
  if (log == nullptr) return forward(context, call);
  if (context != nullptr) {
    runtime::catch_all([&] {
      before_gl_call(scene.emplace(GlScene{*log, *context, context->recording.as<ContextBook>(), call}));
    });
  }
  if (!is_quick(context, call)) {
    return scene && !opengl::manages_contexts(call.effect) ? record_in_full(*scene)
                                                           : record_time_only(*log, context, call);
  }
  if (call.effect == Effect::kAskError) {
    const opengl::Word error = forward(context, call);
    if (error != GL_OUT_OF_MEMORY) {
      runtime::QuickCallRecord(*log, api::id_of(call.function)).finish(0);
      return error;
    }
    runtime::CallRecord record(*log, api::id_of(call.function), runtime::CallRecord::Pace::kMayBeSlow);
    record.start();
    record.finish(api::kGlOutOfMemory);
    return error;
  }
  runtime::QuickCallRecord record(*log, api::id_of(call.function));
  const opengl::Word result = forward(context, call);
  record.finish(0);
  if (scene) runtime::catch_all([&] { after_quick_call(*scene, result); });
  return result;
}

}  // namespace backstall::opengl::recording
