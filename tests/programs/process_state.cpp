#include "process_state.hpp"

namespace scenario {

void make_quiet_calls(const Session& session, std::size_t rounds) {
  for (std::size_t round = 0; round < rounds; ++round) {
    const Event event(clCreateUserEvent(session.context(), nullptr));
    check(clSetUserEventStatus(event.get(), CL_COMPLETE));
    std::ignore = info<cl_uint>(clGetContextInfo, session.context(), CL_CONTEXT_NUM_DEVICES);
  }
}

void write_once(const Session& session, std::size_t size) {
  const std::vector<char> input = pattern(size);
  const Buffer data = session.buffer(size);
  check(
      clEnqueueWriteBuffer(session.queue(), data.get(), CL_TRUE, 0, size, input.data(), 0, nullptr, nullptr));
  say_hash("bytes", read_all(session.queue(), data, size));
}

unsigned thread_state_changed_by_calls(const Session& session, std::size_t rounds) {
  return thread_state_changed_by([&] { make_quiet_calls(session, rounds); });
}

}  // namespace scenario
