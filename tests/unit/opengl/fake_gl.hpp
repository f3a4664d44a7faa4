// A fake OpenGL driver with a clock of its own, and a fixture that puts Backstall's layers over it.

#pragma once

#include <gtest/gtest.h>

#include <functional>
#include <map>
#include <set>
#include <string>
#include <type_traits>

#include "backends/opengl/state/context_layer.hpp"
#include "backends/opengl/state/layer_stack.hpp"
#include "policies/backoff.hpp"

namespace backstall::opengl::test {

using api::Function;

// The lowest layer. It also answers the calls that Backstall makes for itself, so only one may exist at a
// time.
class FakeDriver final : public Layer {
 public:
  // The one query object that the program has. Its result is 42, once all queued work has ended.
  static constexpr Name kQuery = 7;

  explicit FakeDriver(Layer* next);

  Word handle(Context* context, const Call& call) override;

  static api::WindowSystem window_system();
  static policies::Clock clock();

  std::string version = "4.6";
  std::string renderer = "Fake GPU";
  std::string extensions;  // One, or none.
  Nanos work_time = 0;     // Of each dispatch.
  bool spins = true;
  bool refuses = false;                  // To share or delete WGL's contexts.
  bool reads_wait = true;                // Whether a read-back waits for all queued work.
  std::vector<GLint> storage_blocks{0};  // The bindings of every program's blocks.
  std::function<void()> on_sleep;        // What another thread does meanwhile.

  Nanos now = 0;
  Nanos cpu = 0;
  Nanos slept = 0;
  Nanos tick = 0;  // If set, sleeps end on it and CPU time moves by it.
  Nanos work_ends = 0;
  Word current = 0;
  std::map<Word, Nanos> fences;  // When each is signalled.
  std::set<Name> queries;        // Those from glGenQueries.
  int fences_made = 0;
  int errors = 0;

 private:
  static void* look_up(const char* name);
  void block_until(Nanos time);
  Word make_fence();
  Word client_wait(Word sync, Word timeout);
  void read_query(const Call& call);

  Word last_handle_ = 0;
};

class GlTest : public testing::Test {
 protected:
  static constexpr Word kDisplay = 1;

  // Puts the context layer on the stack, and makes a new context current.
  Context& start(ContextLayer::GroupEndHandler on_group_end = nullptr);
  Word create_context(Word shared_with = 0) {
    return call(Function::eglCreateContext, kDisplay, 0, shared_with, 0);
  }
  void make_current(Word context) { call(Function::eglMakeCurrent, kDisplay, 0, 0, context); }

  template <class... Arguments>
  static Call make_call(Function function, Arguments... arguments) {
    return {function, api::effect_of(function), api::positions_of(function), nullptr,
            nullptr,  {word(arguments)...}};
  }
  // As the program would make it.
  template <class... Arguments>
  Word call(Function function, Arguments... arguments) {
    return stack_.enter(make_call(function, arguments...));
  }

  LayerStack stack_;
  FakeDriver& driver_ = stack_.push<FakeDriver>();

 private:
  template <class T>
  static Word word(T value) {
    if constexpr (std::is_pointer_v<T>) {
      return reinterpret_cast<std::uintptr_t>(value);
    } else {
      return static_cast<Word>(value);
    }
  }
};

}  // namespace backstall::opengl::test
