// Intends to work on the host while a kernel runs. On some drivers a release in between waits for the kernel.

#include "support/pair.hpp"

namespace example {
namespace {

void run_rounds(Session& session, bool release_early) {
  const Stopwatch stopwatch;
  for (int i = 0; i < 12; ++i) {
    Buffer scratch = session.buffer(sizeof(float));
    session.enqueue_work(scratch, 20);
    check(clFlush(session.queue()));
    if (release_early) check(clReleaseMemObject(scratch.release()));
    work_on_host(22);
    check(clFinish(session.queue()));
  }
}

}  // namespace

void wasteful(Session& session) { run_rounds(session, true); }
void improved(Session& session) { run_rounds(session, false); }

}  // namespace example
