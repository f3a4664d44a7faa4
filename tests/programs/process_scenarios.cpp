// Scenarios that inspect their own process: its threads, descriptors, mappings and exit.

#include <fcntl.h>
#include <pthread.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>

#include "process_state.hpp"

namespace scenario {
namespace {

// Enough calls to make the recorder grow its file several times.
constexpr std::size_t kManyRounds = 20'000;

void write_once(const Session& session, std::size_t size) {
  const std::vector<char> input = pattern(size);
  const Buffer data = session.buffer(size);
  check(
      clEnqueueWriteBuffer(session.queue(), data.get(), CL_TRUE, 0, size, input.data(), 0, nullptr, nullptr));
  say_hash("bytes", read_all(session.queue(), data, size));
}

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

// The process ends with its last thread, so this needs a driver that has no threads of its own.
SCENARIO(ends_its_main_thread) {
  write_once(session, 16 * kMebibyte);
  std::thread([main = pthread_self()] {
    pthread_join(main, nullptr);
    write_once(Session(), 16 * kMebibyte);
  }).detach();
  pthread_exit(nullptr);
}

// ends_by WAY
SCENARIO(ends_by) {
  write_once(session, 16 * kMebibyte);
  end_by(word(0));
}

// POSIX promises the lowest free number, and programs that reopen a standard stream rely on that.
SCENARIO(opens_files_beside_calls) {
  const int lowest = open("/dev/null", O_RDONLY);
  close(lowest);
  std::atomic<bool> done = false;
  const std::jthread caller([&] {
    for (int thread = 0; thread < 100; ++thread)
      std::jthread([&] { make_quiet_calls(session, 1000); }).join();
    done = true;
  });
  int surprises = 0;
  while (!done) {
    const int descriptor = open("/dev/null", O_RDONLY);
    surprises += descriptor != lowest ? 1 : 0;
    close(descriptor);
  }
  say("surprises", surprises);
  say("files", open_file_count());
}

// Makes calls while it has used up `limit` descriptors, and afterwards.
void run_out_of_descriptors(const Session& session, rlim_t limit) {
  rlimit usual{};
  getrlimit(RLIMIT_NOFILE, &usual);
  const rlimit low{limit, usual.rlim_max};
  setrlimit(RLIMIT_NOFILE, &low);
  std::vector<int> held;
  for (int descriptor = 0; (descriptor = dup(1)) >= 0;) held.push_back(descriptor);
  make_quiet_calls(session, kManyRounds);
  for (const int descriptor : held) close(descriptor);
  setrlimit(RLIMIT_NOFILE, &usual);
  // A recorder that had to pause tries again at most once a millisecond.
  pause(2);
  for (int i = 0; i < 3; ++i) say("flushed", clFlush(session.queue()));
}

SCENARIO(lacks_descriptors) { run_out_of_descriptors(session, 16); }

// The child has nothing open yet, and cannot open anything on any thread.
SCENARIO(has_a_child_that_can_open_nothing) {
  if (fork() == 0) {
    run_out_of_descriptors(session, 0);
    _exit(0);
  }
  wait(nullptr);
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
