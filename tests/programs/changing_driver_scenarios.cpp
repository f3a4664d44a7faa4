// A scenario in which the test driver changes its behaviour in mid-run.

#include <map>

#include "scenario.hpp"

namespace scenario {
namespace {

// outlasts_a_change waits|writes|releases ROUNDS_BEFORE ROUNDS_AFTER: prints what the last quarter of the
// rounds after the change was like.
SCENARIO(outlasts_a_change) {
  const std::vector<char> host = pattern(4 * kMebibyte);
  const Buffer data = session.buffer(host.size());
  int early_releases = 0;
  const auto wait = [&] {
    session.enqueue_work(data, 3);
    check(clFinish(session.queue()));
  };
  const auto write = [&] {
    check(clEnqueueWriteBuffer(session.queue(), data.get(), CL_TRUE, 0, host.size(), host.data(), 0, nullptr,
                               nullptr));
    check(clFinish(session.queue()));
  };
  const auto release = [&] {
    cl_event event = nullptr;
    session.enqueue_work(session.buffer(kMebibyte), 40, &event);
    const Event owned(event);
    early_releases +=
        info<cl_int>(clGetEventInfo, event, CL_EVENT_COMMAND_EXECUTION_STATUS) > CL_COMPLETE ? 1 : 0;
    check(clFinish(session.queue()));
  };
  const std::map<std::string, std::function<void()>> rounds{
      {"waits", wait}, {"writes", write}, {"releases", release}};
  const auto repeat = [&](std::size_t count) {
    for (std::size_t i = 0; i < count; ++i) rounds.at(word(0))();
  };

  repeat(number(1));
  check(
      clUnloadPlatformCompiler(info<cl_platform_id>(clGetDeviceInfo, session.device(), CL_DEVICE_PLATFORM)));
  repeat(number(2) - number(2) / 4);
  early_releases = 0;
  const double start = seconds_now();
  const double cpu_start = cpu_seconds_now();
  repeat(number(2) / 4);
  say("cpu percent", static_cast<int>(100 * (cpu_seconds_now() - cpu_start) / (seconds_now() - start)));
  say("early", early_releases);
}

}  // namespace
}  // namespace scenario
