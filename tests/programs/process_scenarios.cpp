// Scenarios that inspect their own process: its threads, mappings and exit.

#include "process_state.hpp"

namespace scenario {
namespace {

SCENARIO(keeps_thread_state) {
  say("changed", thread_state_changed_by_calls(session, kManyRounds));
  std::jthread([&] { say("changed in a new thread", thread_state_changed_by_calls(session, 1)); }).join();
}

SCENARIO(is_cancelled_in_calls) {
  say("only after", is_cancelled_only_after([&] { make_quiet_calls(session, kManyRounds); }) ? 1 : 0);
}

// Needs a driver whose waits spin, because such a wait is not a cancellation point.
SCENARIO(is_cancelled_in_waits) {
  const Buffer data = session.buffer(sizeof(float));
  int in_order = 0;
  for (int round = 0; round < 20; ++round) {
    cl_event event = nullptr;
    session.enqueue_work(data, 5, &event);
    const Event done(event);
    check(clFlush(session.queue()));
    in_order += is_cancelled_only_after([&] { clWaitForEvents(1, &event); }) ? 1 : 0;
  }
  say("only after", in_order);
}

// ends_by WAY
SCENARIO(ends_by) {
  write_once(session, 16 * kMebibyte);
  end_by(word(0));
}

// serves_requests COUNT: makes one call on each of that many short-lived threads.
SCENARIO(serves_requests) {
  for (std::size_t request = 0; request < number(0); ++request)
    std::jthread([&] { check(clFlush(session.queue())); }).join();
  say("served", static_cast<long long>(number(0)));
}

SCENARIO(remaps_what_it_read) {
  constexpr std::size_t kSize = 32 * kMebibyte;
  std::vector<char> input = pattern(kSize);
  // The host may not write it, so only the read can be staged.
  const Buffer data = session.buffer(kSize, CL_MEM_HOST_READ_ONLY | CL_MEM_COPY_HOST_PTR, input.data());
  const auto read_into = [&](std::span<char> host) {
    check(clEnqueueReadBuffer(session.queue(), data.get(), CL_TRUE, 0, kSize, host.data(), 0, nullptr,
                              nullptr));
    say_hash("bytes", host);
  };
  say("remapped", can_remap_after(kSize, read_into) ? 1 : 0);
}

// The release of a queue flushes it, and its events stay valid.
SCENARIO(waits_after_releasing_the_queue) {
  const Buffer data = session.buffer(sizeof(float));
  for (int round = 0; round < 5; ++round) {
    auto queue = session.new_queue();
    cl_event of_released = nullptr;
    cl_event of_kept = nullptr;
    session.enqueue_work(data, 20, &of_released, queue.get());
    session.enqueue_work(data, 20, &of_kept);
    const std::array<Event, 2> owned{Event(of_released), Event(of_kept)};
    queue.reset();
    const std::array events{of_released, of_kept};
    say("wait", clWaitForEvents(2, events.data()));
  }
}

}  // namespace
}  // namespace scenario
