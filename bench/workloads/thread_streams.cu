// Four threads that each upload, compute and download on their own default stream.
//
//   nvcc --default-stream per-thread thread_streams.cu -o thread_streams && ./thread_streams [--on-request]
//   streams

#include <cstdlib>
#include <thread>

#include "loop_timer.hpp"

namespace {

constexpr int kThreads = 4;
constexpr unsigned kCount = 2 << 20;
constexpr std::size_t kBytes = kCount * sizeof(unsigned);

__global__ void scramble(unsigned* values, int steps) {
  unsigned& value = values[blockIdx.x * blockDim.x + threadIdx.x];
  unsigned x = value;
  for (int step = 0; step < steps; ++step) x = (x ^ (x >> 15)) * 2654435761U + step;
  value = x;
}

void check(cudaError_t status) {
  if (status == cudaSuccess) return;
  std::fprintf(stderr, "%s\n", cudaGetErrorString(status));
  std::_Exit(1);
}

void work(std::vector<unsigned>& host, unsigned* device) {
  for (int round = 0; round < 10; ++round) {
    check(cudaMemcpy(device, host.data(), kBytes, cudaMemcpyHostToDevice));
    for (int pass = 0; pass < 10; ++pass) scramble<<<kCount / 256, 256>>>(device, 200);
    check(cudaGetLastError());
    check(cudaStreamSynchronize(nullptr));
    check(cudaMemcpyAsync(host.data(), device, kBytes, cudaMemcpyDeviceToHost));
    check(cudaStreamSynchronize(nullptr));
  }
}

}  // namespace

int main(int count, char** arguments) {
  std::vector<std::vector<unsigned>> host(kThreads, std::vector<unsigned>(kCount));
  std::vector<unsigned*> device(kThreads);
  for (unsigned thread = 0; thread < kThreads; ++thread) {
    for (unsigned i = 0; i < kCount; ++i) host[thread][i] = thread * kCount + i;
    check(cudaMalloc(&device[thread], kBytes));
  }
  const auto step = [&] {
    std::vector<std::thread> threads;
    for (int thread = 0; thread < kThreads; ++thread)
      threads.emplace_back(work, std::ref(host[thread]), device[thread]);
    for (std::thread& thread : threads) thread.join();
  };
  const auto hash = [&] {
    std::uint64_t sum = 0;
    for (const std::vector<unsigned>& values : host) {
      for (const unsigned value : values) sum = sum * 1099511628211U + value;
    }
    return sum;
  };
  workload::run_loops({arguments + 1, arguments + count}, {{"streams", {1, 3, step, hash}}});
  for (unsigned* memory : device) check(cudaFree(memory));
}
