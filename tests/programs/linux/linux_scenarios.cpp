// Scenarios about what only Linux has: descriptors, their limit, and pthread_exit.

#include <fcntl.h>
#include <pthread.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>

#include "tests/programs/process_state.hpp"

namespace scenario {
namespace {

// The process ends with its last thread, so this needs a driver that has no threads of its own.
SCENARIO(ends_its_main_thread) {
  write_once(session, 16 * kMebibyte);
  std::thread([main = pthread_self()] {
    pthread_join(main, nullptr);
    write_once(Session(), 16 * kMebibyte);
  }).detach();
  pthread_exit(nullptr);
}

SCENARIO(opens_files_beside_calls) {
  say("surprises", unexpected_descriptors_beside([&] {
        for (int thread = 0; thread < 100; ++thread)
          std::jthread([&] { make_quiet_calls(session, 1000); }).join();
      }));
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

}  // namespace
}  // namespace scenario
