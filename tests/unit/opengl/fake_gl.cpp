#include "unit/opengl/fake_gl.hpp"

#include <algorithm>
#include <string_view>

namespace backstall::opengl::test {
namespace {

FakeDriver* fake = nullptr;

const GLubyte* as_gl_text(const std::string& text) { return reinterpret_cast<const GLubyte*>(text.c_str()); }

template <class Lambda>
void* address_of(Lambda lambda) {
  return reinterpret_cast<void*>(+lambda);
}

}  // namespace

FakeDriver::FakeDriver(Layer* next) : Layer(next) { fake = this; }

Word FakeDriver::handle(Context* /*context*/, const Call& call) {
  switch (call.effect) {
    case Effect::kCreateContext: return ++last_handle_;
    case Effect::kMakeCurrent:
      if (call.get(Parameter::kContext) > last_handle_) return 0;
      current = call.get(Parameter::kContext);
      return 1;
    case Effect::kShareObjects: return refuses ? 0 : 1;
    case Effect::kDestroyContext:
      if (call.function != Function::wglDeleteContext || refuses) return 0;
      if (current == call.get(Parameter::kContext)) current = 0;
      return 1;
    case Effect::kDispatch: work_ends = std::max(now, work_ends) + work_time; break;
    case Effect::kFinish: block_until(work_ends); break;
    case Effect::kReadBuffer: block_until(reads_wait ? work_ends : now); break;
    case Effect::kFence: return make_fence();
    case Effect::kAwaitFence: return client_wait(call.get(Parameter::kSync), call.get(Parameter::kTimeout));
    case Effect::kDeleteFence: errors += fences.erase(call.get(Parameter::kSync)) == 0 ? 1 : 0; break;
    case Effect::kReadQuery: read_query(call); break;
    default: break;
  }
  return 0;
}

void FakeDriver::block_until(Nanos time) {
  if (time <= now) return;
  if (spins) cpu += time - now;
  now = time;
}

Word FakeDriver::make_fence() {
  ++fences_made;
  fences[++last_handle_] = work_ends;
  return last_handle_;
}

Word FakeDriver::client_wait(Word sync, Word timeout) {
  const auto fence = fences.find(sync);
  if (fence == fences.end()) {
    ++errors;
    return GL_WAIT_FAILED;
  }
  if (fence->second <= now) return GL_ALREADY_SIGNALED;
  block_until(now + static_cast<Nanos>(std::min<Word>(timeout, fence->second - now)));
  return fence->second <= now ? GL_CONDITION_SATISFIED : GL_TIMEOUT_EXPIRED;
}

void FakeDriver::read_query(const Call& call) {
  auto* answer = call.pointer<GLuint>(Parameter::kData);
  if (call.number(Parameter::kObject) != kQuery) {
    ++errors;
  } else if (call.number(Parameter::kProperty) == GL_QUERY_RESULT_AVAILABLE) {
    *answer = work_ends <= now ? GL_TRUE : GL_FALSE;
  } else {
    block_until(work_ends);
    *answer = 42;
  }
}

void* FakeDriver::look_up(const char* name) {
  // A GLsync is passed as a Word is.
  static const std::map<std::string_view, void*> kFunctions{
      {"glGetString", address_of([](GLenum what) {
         if (what == GL_EXTENSIONS) return as_gl_text(fake->extensions);
         return as_gl_text(what == GL_VERSION ? fake->version : fake->renderer);
       })},
      {"glGetStringi", address_of([](GLenum, GLuint) { return as_gl_text(fake->extensions); })},
      {"glGetIntegerv", address_of([](GLenum, GLint* count) { *count = 1; })},
      {"glFlush", address_of([] {})},
      {"glFenceSync", address_of([](GLenum, GLbitfield) { return fake->make_fence(); })},
      {"glClientWaitSync",
       address_of([](Word sync, GLbitfield, GLuint64 timeout) { return fake->client_wait(sync, timeout); })},
      {"glDeleteSync", address_of([](Word sync) { fake->errors += fake->fences.erase(sync) == 0 ? 1 : 0; })},
      {"glIsProgram", address_of([](GLuint) -> GLboolean { return GL_TRUE; })},
      {"glGetProgramInterfaceiv", address_of([](GLuint, GLenum, GLenum, GLint* count) {
         *count = static_cast<GLint>(fake->storage_blocks.size());
       })},
      {"glGetProgramResourceiv",
       address_of([](GLuint, GLenum, GLuint block, GLsizei, const GLenum*, GLsizei, GLsizei*,
                     GLint* binding) { *binding = fake->storage_blocks.at(block); })},
      {"glGetQueryiv", address_of([](GLenum, GLenum, GLint* bits) { *bits = 64; })},
      {"glGenQueries", address_of([](GLsizei count, GLuint* names) {
         for (GLuint& each : std::span(names, count)) fake->queries.insert(each = 100 + ++fake->last_handle_);
       })},
      {"glDeleteQueries", address_of([](GLsizei count, const GLuint* names) {
         for (const GLuint each : std::span(names, count)) fake->queries.erase(each);
       })},
      {"glQueryCounter",
       address_of([](GLuint query, GLenum) { fake->errors += fake->queries.contains(query) ? 0 : 1; })},
      {"glGetQueryObjectui64v", address_of([](GLuint, GLenum, GLuint64* value) { *value = 0; })},
      {"glGetInteger64v", address_of([](GLenum, GLint64* time) { *time = fake->now; })},
  };
  const auto found = kFunctions.find(name);
  return found != kFunctions.end() ? found->second : nullptr;
}

api::WindowSystem FakeDriver::window_system() {
  return {.kind = api::WindowSystem::kEgl, .look_up = look_up, .get_current = [] { return fake->current; }};
}

policies::Clock FakeDriver::clock() {
  const auto read_cpu = [] { return fake->tick > 0 ? fake->cpu / fake->tick * fake->tick : fake->cpu; };
  // Reading the clock takes a microsecond of CPU time, so that a loop of polls comes to an end.
  return {.now =
              [] {
                fake->cpu += kMicrosecond;
                return fake->now += kMicrosecond;
              },
          .thread_cpu_time = read_cpu,
          .sleep_for =
              [](Nanos duration) {
                if (const Nanos tick = fake->tick; tick > 0 && duration > 0)
                  duration = (fake->now + duration + tick - 1) / tick * tick - fake->now;
                fake->now += duration;
                fake->slept += duration;
                if (fake->on_sleep) fake->on_sleep();
              },
          .process_cpu_time = read_cpu,
          .sleep_resolution = [] { return fake->tick; },
          .cpu_clock_resolution = [] { return fake->tick; }};
}

Context& GlTest::start(ContextLayer::GroupEndHandler on_group_end) {
  auto& contexts = stack_.push<ContextLayer>(on_group_end);
  api::WindowSystem system = FakeDriver::window_system();
  contexts.add_window_system(system);
  system.kind = api::WindowSystem::kWgl;
  contexts.add_window_system(system);
  make_current(create_context());
  return *current_context();
}

}  // namespace backstall::opengl::test
