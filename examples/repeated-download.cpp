// Reads a table back in every round, though no kernel changes it.

#include <vector>

#include "support/pair.hpp"

namespace example {
namespace {

void run_rounds(Session& session, bool read_each_time) {
  std::vector<char> table(32 * kMebibyte, 1);
  const Buffer on_device = session.buffer(table.size(), CL_MEM_COPY_HOST_PTR, table.data());
  const Buffer data = session.buffer(sizeof(float));
  const auto read = [&] {
    check(clEnqueueReadBuffer(session.queue(), on_device.get(), CL_TRUE, 0, table.size(), table.data(), 0,
                              nullptr, nullptr));
  };
  const Stopwatch stopwatch;
  for (int round = 0; round < 40; ++round) {
    if (read_each_time || round == 0) read();
    session.enqueue_work(data, 1);
    check(clFinish(session.queue()));
  }
}

}  // namespace

void wasteful(Session& session) { run_rounds(session, true); }
void improved(Session& session) { run_rounds(session, false); }

}  // namespace example
