// Creates and releases a scratch buffer in every round.

#include "support/pair.hpp"

namespace example {
namespace {

void run_rounds(Session& session, bool new_buffer_each_time) {
  constexpr std::size_t kBytes = 64 * kMebibyte;
  const Stopwatch stopwatch;
  Buffer scratch;
  for (int round = 0; round < 60; ++round) {
    if (!scratch) scratch = session.buffer(kBytes);
    check(clEnqueueFillBuffer(session.queue(), scratch.get(), &round, sizeof round, 0, kBytes, 0, nullptr,
                              nullptr));
    check(clFinish(session.queue()));
    if (new_buffer_each_time) scratch.reset();
  }
}

}  // namespace

void wasteful(Session& session) { run_rounds(session, true); }
void improved(Session& session) { run_rounds(session, false); }

}  // namespace example
