// Scenarios that name their phases, idle, or go on for as long as they are asked to.

#include "nvtx_client.hpp"
#include "process_state.hpp"

namespace scenario {
namespace {

void make_round_trip(const Session& session, const Buffer& data, std::vector<char>& host) {
  check(clEnqueueReadBuffer(session.queue(), data.get(), CL_TRUE, 0, host.size(), host.data(), 0, nullptr,
                            nullptr));
  check(clEnqueueWriteBuffer(session.queue(), data.get(), CL_TRUE, 0, host.size(), host.data(), 0, nullptr,
                             nullptr));
}

// `load` uploads 8 MiB. `solve` has 20 steps, each with a launch and a round trip. `tidy` begins on this
// thread and ends on another, which allocates 2 MiB and launches 3 times.
SCENARIO(phases) {
  std::vector<char> host = pattern(8 * kMebibyte);
  Buffer data;
  {
    const nvtx::Range load("load");
    data = session.buffer(host.size(), CL_MEM_COPY_HOST_PTR, host.data());
  }
  session.enqueue_work(data, 0);
  check(clFinish(session.queue()));
  {
    const nvtx::Range solve("solve");
    for (int round = 1; round <= 20; ++round) {
      const nvtx::Range step("step");
      session.enqueue_work(data, 0.01 * round);
      make_round_trip(session, data, host);
    }
  }
  std::jthread([&session, tidy = nvtx::start(L"tidy \u00e9")] {
    const Buffer scratch = session.buffer(2 * kMebibyte);
    for (int i = 0; i < 3; ++i) session.enqueue_work(scratch, 0);
    check(clFinish(session.queue()));
    nvtx::end(tidy);
  }).join();
}

// It says the line on which a lambda makes its one read.
SCENARIO(reads_in_a_lambda) {
  const Buffer data = session.buffer(4096);
  std::vector<char> host(4096);
  const auto read = [&] {
    say("line", __LINE__ + 1);
    check(
        clEnqueueReadBuffer(session.queue(), data.get(), CL_TRUE, 0, 4096, host.data(), 0, nullptr, nullptr));
  };
  read();
}

// Keeps 8 MiB from its start, inside the range `serving`, and then works until its input
// ends. It says so after every 10,000 launches. Each round makes and drops a buffer, a thread and events.
SCENARIO(service) {
  const nvtx::Range serving("serving");
  const Buffer kept = session.buffer(8 * kMebibyte);
  std::ignore = session.buffer(32 * kMebibyte);
  for (int round = 1; !input_has_ended(); ++round) {
    Buffer scratch;
    std::jthread([&] { scratch = session.buffer(4096); }).join();
    for (int i = 0; i < 500; ++i) {
      cl_event event = nullptr;
      session.enqueue_work(i == 0 ? scratch : kept, 0, &event);
      check(clReleaseEvent(event));
    }
    check(clFinish(session.queue()));
    if (round % 20 != 0) continue;
    say("launches", 500LL * round);
    std::fflush(stdout);
  }
}

}  // namespace
}  // namespace scenario
