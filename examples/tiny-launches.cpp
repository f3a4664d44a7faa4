// Launches a kernel for each row of an image, where one launch could cover all.

#include "support/pair.hpp"

namespace example {
namespace {

constexpr std::size_t kRows = 30'000;
constexpr const char* kSource =
    "kernel void number(global int* image, int first) { image[first + get_global_id(0)] = first; }";

void number_rows(Session& session, std::size_t at_once) {
  const Buffer image = session.buffer(kRows * kGroupSize * sizeof(int));
  const Owned<cl_kernel> number = session.kernel(kSource, "number");
  const auto launch_from = [&](std::size_t row) {
    set_arguments(number.get(), image.get(), static_cast<cl_int>(row * kGroupSize));
    session.launch(number, at_once * kGroupSize);
  };
  launch_from(0);
  check(clFinish(session.queue()));
  const Stopwatch stopwatch;
  for (std::size_t row = 0; row < kRows; row += at_once) launch_from(row);
  check(clFinish(session.queue()));
}

}  // namespace

void wasteful(Session& session) { number_rows(session, 1); }
void improved(Session& session) { number_rows(session, kRows); }

}  // namespace example
