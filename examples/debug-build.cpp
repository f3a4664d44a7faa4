// Builds its kernel with the optimiser turned off.

#include <vector>

#include "support/pair.hpp"

namespace example {
namespace {

constexpr std::size_t kItems = 1 << 18;
constexpr const char* kSource = R"(
kernel void scale(global float* data) {
  float value = data[get_global_id(0)];
  for (int step = 0; step < 32; ++step) value = value * 0.5f + step;
  data[get_global_id(0)] = value;
})";

void scale_often(Session& session, const char* options) {
  std::vector<float> values(kItems, 1);
  const Buffer data = session.buffer(kItems * sizeof(float), CL_MEM_COPY_HOST_PTR, values.data());
  const Owned<cl_kernel> scale = session.kernel(kSource, "scale", options);
  set_arguments(scale.get(), data.get());
  const auto run = [&](int rounds) {
    for (int round = 0; round < rounds; ++round) session.launch(scale, kItems);
    check(clFinish(session.queue()));
  };
  run(1);
  const Stopwatch stopwatch;
  run(40);
}

}  // namespace

void wasteful(Session& session) { scale_often(session, "-cl-opt-disable"); }
void improved(Session& session) { scale_often(session, ""); }

}  // namespace example
