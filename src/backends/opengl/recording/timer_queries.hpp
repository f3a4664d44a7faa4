// Times a context's commands with a timestamp query before and after each. Timestamps may lie inside any
// query of the program's. They are read only once the driver has them, so reading never waits.

#pragma once

#include <array>
#include <deque>
#include <utility>
#include <vector>

#include "backends/opengl/state/context.hpp"
#include "runtime/recorder/sampling.hpp"
#include "runtime/recorder/thread_log.hpp"

namespace backstall::opengl::recording {

// Use it only with the context current.
class TimerQueries {
 public:
  // False if this command cannot be timed. Otherwise `end` must follow it.
  bool begin(const Context& context);
  // If the driver did the work inside the call, `ran_in_call` is the call's start and end. Otherwise it is
  // zero.
  void end(const Context& context, trace::Id command, runtime::CommandHistory& history,
           std::pair<Nanos, Nanos> ran_in_call);

  // What the two queries of a command, and reading them, have lately cost the host.
  [[nodiscard]] Nanos cost() const { return 2 * query_cost_.get() + reading_cost_.get(); }

  // Writes the times of the commands that have ended.
  void collect(runtime::ThreadLog& log, const Context& context);
  // Times are normally collected at waits and swaps. This is for programs that seldom do either.
  void collect_if_overdue(runtime::ThreadLog& log, const Context& context, Nanos now);

  // Older programs pick their own query names. If `name` is one of Backstall's, this calls `stop`.
  void stop_if_own_name(const Context& context, Name name);
  // Deletes all of Backstall's queries, and times nothing more in this context.
  void stop(const Context& context);

 private:
  struct Pending {
    std::array<Name, 2> queries{};
    trace::Id command = 0;
    runtime::CommandHistory* history = nullptr;
    std::pair<Nanos, Nanos> ran_in_call;
  };

  void calibrate_clock(runtime::ThreadLog& log, const Driver& driver);

  std::vector<Name> all_;
  std::vector<Name> free_;
  std::deque<Pending> pending_;
  Nanos device_minus_host_ = 0;
  Nanos calibrated_at_ = -kSecond;
  Nanos collected_at_ = 0;
  bool stopped_ = false;
  runtime::RunningCost query_cost_;
  runtime::RunningCost reading_cost_;
};

}  // namespace backstall::opengl::recording
