// The loads that the benchmarks time. Each prints its own measurements as one JSON object.

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <functional>
#include <map>
#include <random>
#include <stdexcept>

#include "time_rounds.hpp"

namespace {

using namespace example;

std::vector<std::string> words;

double number(std::size_t position) { return std::stod(words.at(position)); }

void describe(Session& session) {
  cl_device_type type = 0;
  check(clGetDeviceInfo(session.device(), CL_DEVICE_TYPE, sizeof type, &type, nullptr));
  std::printf("{\"name\": \"%s\", \"is_gpu\": %s, \"steps_per_ms\": %.1f}\n", session.device_name().c_str(),
              type == CL_DEVICE_TYPE_GPU ? "true" : "false", session.steps_per_millisecond());
}

// waits ROUNDS SHORTEST_MS LONGEST_MS [log]
void waits(Session& session) {
  const Buffer data = session.buffer(sizeof(float));
  std::seed_seq seed{1};
  std::mt19937 random(seed);
  const double shortest = number(2);
  const double longest = number(3);
  const bool logarithmic = words.size() > 4;
  time_rounds(static_cast<int>(number(1)), 12, [&](int) {
    const double draw = std::uniform_real_distribution<>()(random);
    session.enqueue_work(data, logarithmic ? shortest * std::pow(longest / shortest, draw)
                                           : shortest + draw * (longest - shortest));
    check(clFinish(session.queue()));
  });
}

// launches ROUNDS LAUNCHES_EACH MS
void launches(Session& session) {
  const Buffer data = session.buffer(sizeof(float));
  const auto count = static_cast<int>(number(2));
  const double length = number(3);
  time_rounds(static_cast<int>(number(1)), 1, [&](int) {
    for (int i = 0; i < count; ++i) session.enqueue_work(data, length);
    check(clFinish(session.queue()));
  });
}

// arguments THOUSANDS
void arguments(Session& session) {
  const Buffer data = session.buffer(sizeof(float));
  cl_mem handle = data.get();
  time_rounds(static_cast<int>(number(1)), 1, [&](int) {
    for (cl_uint i = 0; i < 500; ++i) {
      clSetKernelArg(session.work_kernel(), 0, sizeof(cl_mem), &handle);
      clSetKernelArg(session.work_kernel(), 1, sizeof i, &i);
    }
  });
}

// image write|read: 307 MiB of pageable memory.
void image(Session& session) {
  const std::size_t origin[]{0, 0, 0};
  const std::size_t region[]{3636, 5534, 1};
  const Buffer pixels = session.image(region[0], region[1]);
  std::vector<float> host(region[0] * region[1] * 4, 1.0F);
  const auto write = [&] {
    check(clEnqueueWriteImage(session.queue(), pixels.get(), CL_TRUE, origin, region, 0, 0, host.data(), 0,
                              nullptr, nullptr));
  };
  write();
  time_rounds(10, 2, [&](int) {
    if (words.at(1) == "write") return write();
    check(clEnqueueReadImage(session.queue(), pixels.get(), CL_TRUE, origin, region, 0, 0, host.data(), 0,
                             nullptr, nullptr));
  });
}

// churn BYTES
void churn(Session& session) {
  const auto bytes = static_cast<std::size_t>(number(1));
  time_rounds(2000, 20, [&](int) {
    const Buffer scratch = session.buffer(bytes);
    session.enqueue_work(scratch, 0);
    check(clFinish(session.queue()));
  });
}

// queues COUNT: each queue is used once, and then kept alive.
void queues(Session& session) {
  std::vector<Owned<cl_command_queue>> kept;
  time_rounds(static_cast<int>(number(1)), 1, [&](int) {
    cl_command_queue queue = kept.emplace_back(session.new_queue()).get();
    const Buffer scratch = session.buffer(4096);
    session.enqueue_work(scratch, 0, nullptr, queue);
    check(clFinish(queue));
  });
}

void run_load() {
  const std::map<std::string, void (*)(Session&)> loads{
      {"describe", describe}, {"waits", waits}, {"launches", launches}, {"arguments", arguments},
      {"image", image},       {"churn", churn}, {"queues", queues}};
  Session session;
  loads.at(words.at(0))(session);
}

}  // namespace

int main(int count, char** arguments) {
  words.assign(arguments + 1, arguments + count);
  return example::run_main(run_load);
}
