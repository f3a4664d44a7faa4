// The program gets the event of a staged transfer's last chunk. This makes that event report the times at
// which the first chunk was queued, submitted and started.

#pragma once

#include <atomic>
#include <cstddef>

#include "backends/opencl/api/table.hpp"
#include "runtime/objects/object_table.hpp"

namespace backstall::opencl::fixes {

class TimestampOverrides {
 public:
  // It points the entries of `top` that answer for such events at itself.
  TimestampOverrides(api::Table& top, const api::Table& next, runtime::ObjectTable& objects);
  TimestampOverrides(const TimestampOverrides&) = delete;
  TimestampOverrides& operator=(const TimestampOverrides&) = delete;

  // Call it before the program has `last`.
  void add(cl_event first, cl_event last);

 private:
  [[nodiscard]] bool has_overrides() const;
  cl_int release_event(cl_event event);
  cl_int get_profiling_info(cl_event event, cl_profiling_info name, std::size_t room, void* value,
                            std::size_t* size);

  const api::Table& next_;
  runtime::ObjectTable& objects_;
  // While no event has overrides, releases and queries take no lock.
  std::atomic<std::size_t> overridden_events_{0};
};

}  // namespace backstall::opencl::fixes
