// Before every kernel, uploads a table that never changes.

#include "support/pair.hpp"

namespace example {
namespace {

void run_rounds(Session& session, bool upload_each_time) {
  const std::vector<char> table(32 * kMebibyte, 7);
  const Buffer data = session.buffer(table.size());
  const Stopwatch stopwatch;
  for (int round = 0; round < 40; ++round) {
    if (round == 0 || upload_each_time) {
      check(clEnqueueWriteBuffer(session.queue(), data.get(), CL_TRUE, 0, table.size(), table.data(), 0,
                                 nullptr, nullptr));
    }
    session.enqueue_work(data, 0);
    check(clFinish(session.queue()));
  }
}

}  // namespace

void wasteful(Session& session) { run_rounds(session, true); }
void improved(Session& session) { run_rounds(session, false); }

}  // namespace example
