#pragma once

#include <deque>

#include "backends/opengl/state/context.hpp"
#include "runtime/recorder/sampling.hpp"
#include "runtime/recorder/thread_log.hpp"

namespace backstall::opengl::recording {

// Times a context's commands with a timestamp before and after each. Those can lie inside any query of the
// program's, and are read only once the driver has them. Use it with the context current.
class TimerQueries {
 public:
  // False if this command cannot be timed. Otherwise `end` must follow it.
  bool begin(const opengl::Context& context);
  // `ran_in_call` is when a software driver did the work, where it does so before it returns.
  void end(const opengl::Context& context, trace::Id command, runtime::CommandHistory& history,
           std::pair<Nanos, Nanos> ran_in_call);

  void collect(runtime::ThreadLog& log, const opengl::Context& context);
  // For programs that seldom wait or swap, which is when we would rather ask.
  void collect_if_overdue(runtime::ThreadLog& log, const opengl::Context& context, Nanos now);

  // Older programs make up query names. If this is one of ours, we give them all up for good.
  void yield_name(const opengl::Context& context, opengl::Name name);
  void give_up(const opengl::Context& context);

 private:
  struct Pending {
    std::array<opengl::Name, 2> queries{};
    trace::Id command = 0;
    runtime::CommandHistory* history = nullptr;
    std::pair<Nanos, Nanos> ran_in_call;
  };

  void match_clocks(runtime::ThreadLog& log, const opengl::Driver& driver);

  std::vector<opengl::Name> all_;
  std::vector<opengl::Name> free_;
  std::deque<Pending> pending_;
  Nanos device_minus_host_ = 0;
  Nanos matched_at_ = -kSecond;
  Nanos collected_at_ = 0;
  bool given_up_ = false;
};

}  // namespace backstall::opengl::recording
