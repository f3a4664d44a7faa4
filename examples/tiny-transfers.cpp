// Reads an array back one element at a time.

#include <vector>

#include "support/pair.hpp"

namespace example {
namespace {

constexpr std::size_t kElements = 10'000;

void read_back(Session& session, std::size_t at_once) {
  std::vector<float> values(kElements);
  const Buffer data = session.buffer(kElements * sizeof(float), CL_MEM_COPY_HOST_PTR, values.data());
  const Stopwatch stopwatch;
  for (std::size_t first = 0; first < kElements; first += at_once) {
    check(clEnqueueReadBuffer(session.queue(), data.get(), CL_TRUE, first * sizeof(float),
                              at_once * sizeof(float), &values[first], 0, nullptr, nullptr));
  }
}

}  // namespace

void wasteful(Session& session) { read_back(session, 1); }
void improved(Session& session) { read_back(session, kElements); }

}  // namespace example
