#include "backends/opengl/recording/timer_queries.hpp"

#include <algorithm>
#include <limits>
#include <tuple>

#include "platform/caller_state.hpp"
#include "platform/clock.hpp"

namespace backstall::opengl::recording {
namespace {

constexpr std::size_t kMaxTimedInFlight = 512;
constexpr Nanos kMaxCollectInterval = 100 * kMillisecond;
constexpr Nanos kCalibrateEvery = 250 * kMillisecond;

}  // namespace

bool TimerQueries::begin(const Context& context) {
  const Driver& driver = *context.driver;
  if (driver.query_counter == nullptr || stopped_ || pending_.size() == kMaxTimedInFlight ||
      !context.allows_own_calls()) {
    return false;
  }
  if (free_.empty()) {
    free_.resize(16);
    driver.gen_queries(static_cast<GLsizei>(free_.size()), free_.data());
    all_.insert(all_.end(), free_.begin(), free_.end());
  }
  pending_.push_back({{free_.end()[-1], free_.end()[-2]}});
  free_.resize(free_.size() - 2);
  const Nanos began = platform::monotonic_time();
  driver.query_counter(pending_.back().queries[0], GL_TIMESTAMP);
  query_cost_.learn(platform::monotonic_time() - began);
  return true;
}

void TimerQueries::end(const Context& context, trace::Id command, runtime::CommandHistory& history,
                       std::pair<Nanos, Nanos> ran_in_call) {
  pending_.back() = {pending_.back().queries, command, &history, ran_in_call};
  context.driver->query_counter(pending_.back().queries[1], GL_TIMESTAMP);
}

void TimerQueries::calibrate_clock(runtime::ThreadLog& log, const Driver& driver) {
  Nanos quickest = std::numeric_limits<Nanos>::max();
  // Take the quicker of two readings, as the first may have to wait for a thread of the driver's.
  for (int attempt = 0; attempt < 2; ++attempt) {
    GLint64 device_time = 0;
    const Nanos before = log.now();
    driver.get_integer64(GL_TIMESTAMP, &device_time);
    calibrated_at_ = log.now();
    if (calibrated_at_ - before >= quickest) continue;
    quickest = calibrated_at_ - before;
    device_minus_host_ = device_time - (before + quickest / 2);
  }
}

void TimerQueries::collect(runtime::ThreadLog& log, const Context& context) {
  collected_at_ = log.now();
  // With a query buffer bound, the driver would write our results into it.
  if (pending_.empty() || !context.allows_own_calls() || context.bindings.buffer(GL_QUERY_BUFFER) != 0)
    return;
  const Driver& driver = *context.driver;
  const auto ask = [&](Name query, GLenum what) {
    GLuint64 value = 0;
    driver.get_query_object(query, what, &value);
    return value;
  };
  for (; !pending_.empty() && ask(pending_.front().queries[1], GL_QUERY_RESULT_AVAILABLE) != 0;
       pending_.pop_front()) {
    if (collected_at_ - calibrated_at_ > kCalibrateEvery) calibrate_clock(log, driver);
    const Pending& done = pending_.front();
    const Nanos began = log.now();
    Nanos start = static_cast<Nanos>(ask(done.queries[0], GL_QUERY_RESULT)) - device_minus_host_;
    Nanos end = static_cast<Nanos>(ask(done.queries[1], GL_QUERY_RESULT)) - device_minus_host_;
    reading_cost_.learn(log.now() - began);
    if (done.ran_in_call.second > 0) std::tie(start, end) = done.ran_in_call;
    free_.insert(free_.end(), done.queries.begin(), done.queries.end());
    if (start <= 0 || end < start) continue;
    done.history->learn(end - start);
    log.write(trace::Timing{
        {}, done.command, 0, 0, 0, static_cast<std::uint64_t>(start), static_cast<std::uint64_t>(end)});
  }
}

void TimerQueries::collect_if_overdue(runtime::ThreadLog& log, const Context& context, Nanos now) {
  const Nanos interval = pending_.size() > kMaxTimedInFlight / 2 ? kMillisecond : kMaxCollectInterval;
  if (now - collected_at_ > interval) collect(log, context);
}

void TimerQueries::stop_if_own_name(const Context& context, Name name) {
  if (std::ranges::find(all_, name) != all_.end()) stop(context);
}

void TimerQueries::stop(const Context& context) {
  if (all_.empty() || context.bindings.in_primitive || !context.is_current()) return;
  const platform::SavedErrorState saved;
  context.driver->delete_queries(static_cast<GLsizei>(all_.size()), all_.data());
  all_.clear();
  free_.clear();
  pending_.clear();
  stopped_ = true;
}

}  // namespace backstall::opengl::recording
