#pragma once

#include "backends/opencl/device/pinned_memory.hpp"
#include "backends/opencl/device/staging.hpp"
#include "backends/opencl/state/ledger.hpp"

namespace backstall::opencl::fixes {

// The right to use the copying threads and the rings. One thread has it at a time; the others do without.
class Workshop {
 public:
  Workshop();
  Workshop(const Workshop&) = delete;
  Workshop& operator=(const Workshop&) = delete;
  // Waits for the crew, which may still be touching the program's memory.
  ~Workshop();
  explicit operator bool() const { return held_; }

  policies::ThreadPool& crew() const;
  // Empty if there is no pinned memory to be had.
  std::span<std::byte> ring(cl_context context, cl_device_id device) const;

  static bool drop_rings(cl_context context, Occasion occasion);

 private:
  bool held_;
};

}  // namespace backstall::opencl::fixes
