// Runs a kernel in work-groups of one work-item.

#include <vector>

#include "support/pair.hpp"

namespace example {
namespace {

constexpr std::size_t kItems = 1 << 21;
constexpr const char* kSource =
    "kernel void scale(global float* data) { data[get_global_id(0)] = data[get_global_id(0)] * 0.5f + 1; }";

void scale_often(Session& session, std::size_t group) {
  std::vector<float> values(kItems, 1);
  const Buffer data = session.buffer(kItems * sizeof(float), CL_MEM_COPY_HOST_PTR, values.data());
  const Owned<cl_kernel> scale = session.kernel(kSource, "scale");
  set_arguments(scale.get(), data.get());
  const auto run = [&](int rounds) {
    for (int round = 0; round < rounds; ++round) session.launch(scale, kItems, group);
    check(clFinish(session.queue()));
  };
  run(1);
  const Stopwatch stopwatch;
  run(40);
}

}  // namespace

void wasteful(Session& session) { scale_often(session, 1); }
void improved(Session& session) { scale_often(session, kGroupSize); }

}  // namespace example
