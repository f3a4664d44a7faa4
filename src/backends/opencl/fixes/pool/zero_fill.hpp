// Fills a reused memory object with zeros, as programs rely on new memory being zero.

#pragma once

#include <memory>
#include <mutex>
#include <unordered_map>

#include "backends/opencl/api/handle.hpp"
#include "backends/opencl/api/transfer.hpp"

namespace backstall::opencl::fixes {

// A fill that did not end in time.
struct UnfinishedFill {
  std::shared_ptr<api::Queue> queue;  // It is kept, as releasing it might wait for the fill.
  api::Event event;
};

// The fill has ended before the program gets the object, as a queued fill could run after commands that the
// program enqueues where Backstall does not see them. Each context has a queue for fills, so that they hold
// up none of the program's commands.
class ZeroFiller {
 public:
  struct Target {
    cl_context context;
    cl_device_id device;
    cl_mem memory;
    api::MemoryShape shape;
  };

  // No command may be using the object. False if the fill failed, or has not ended within a second; in the
  // second case it is put into `unfinished`.
  bool fill(const api::Table& cl, const Target& target, UnfinishedFill& unfinished);

  // Returns whether the context had a queue for fills.
  bool release_queue(cl_context context);

 private:
  std::shared_ptr<api::Queue> queue_for(const api::Table& cl, const Target& target);

  std::mutex mutex_;
  std::unordered_map<cl_context, std::shared_ptr<api::Queue>> queues_;
};

}  // namespace backstall::opencl::fixes
