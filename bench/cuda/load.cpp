// The loads that the benchmarks time on CUDA's driver API, on the first device.
//
//   bench-cuda --describe
//   bench-cuda [--blocking] [--on-request] LOOP...
//
// The loops are waits-0.02, waits-0.2, waits-2 and waits-20, which launch a kernel of that many milliseconds
// and wait for it, and launches. --blocking sets the driver's own flag for waits that sleep.

#include "backends/cuda/calibration/installation.hpp"
#include "backends/cuda/calibration/session.hpp"
#include "workloads/loop_timer.hpp"

namespace {

using namespace backstall;
using namespace backstall::cuda::calibration;

void run_load(std::vector<std::string> words) {
  const Installation installation;
  const Survey& survey = installation.survey;
  if (survey.devices.empty()) throw std::runtime_error(survey.problem);
  if (std::erase(words, "--describe") > 0) {
    std::printf("%s, CUDA %s\n", survey.devices.front().name.c_str(), survey.version.c_str());
    return;
  }
  const unsigned flags = std::erase(words, "--blocking") > 0 ? CU_CTX_SCHED_BLOCKING_SYNC : 0;
  const Session session(installation.driver, installation.devices.front(), flags);
  const DeviceMemory counter(installation.driver, sizeof(std::uint32_t));
  session.clear(counter, sizeof(std::uint32_t));
  const auto kernels_run = [&] {
    std::uint32_t count = 0;
    check_step(installation.driver.cuMemcpyDtoH_v2(&count, counter.address(), sizeof count), "a download");
    return count;
  };
  const auto waits = [&](int rounds, Nanos length) {
    return workload::Loop{10, rounds, [&, length] { session.run_kernel(counter, length); }, kernels_run};
  };
  const auto launches = [&] {
    for (int i = 0; i < 1000; ++i) session.launch(counter, 0);
    session.finish();
  };
  workload::run_loops(words, {{"waits-0.02", waits(6000, 20 * kMicrosecond)},
                              {"waits-0.2", waits(800, 200 * kMicrosecond)},
                              {"waits-2", waits(150, 2 * kMillisecond)},
                              {"waits-20", waits(25, 20 * kMillisecond)},
                              {"launches", {2, 30, launches, kernels_run}}});
}

}  // namespace

int main(int count, char** arguments) {
  try {
    run_load({arguments + 1, arguments + count});
    return 0;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
  }
}
