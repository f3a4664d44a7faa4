// Pastes a parameter into the source, so that each value needs a build of its own.

#include <string>

#include "support/pair.hpp"

namespace example {
namespace {

Owned<cl_kernel> scaling_kernel(const Session& session, const std::string& factor) {
  const std::string source =
      "kernel void scale(global float* data, float factor) { data[get_global_id(0)] *= " + factor + "; }";
  return session.kernel(source.c_str(), "scale");
}

void try_factors(Session& session, bool paste) {
  const Buffer data = session.buffer(kGroupSize * sizeof(float));
  Owned<cl_kernel> scale;
  const auto try_factor = [&](float factor) {
    if (paste || !scale) scale = scaling_kernel(session, paste ? std::to_string(factor) + "f" : "factor");
    set_arguments(scale.get(), data.get(), factor);
    session.launch(scale, kGroupSize);
    check(clFinish(session.queue()));
  };
  try_factor(1);
  const Stopwatch stopwatch;
  for (int step = 2; step <= 10; ++step) try_factor(static_cast<float>(step));
}

}  // namespace

void wasteful(Session& session) { try_factors(session, true); }
void improved(Session& session) { try_factors(session, false); }

}  // namespace example
