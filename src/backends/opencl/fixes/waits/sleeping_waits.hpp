#pragma once

#include "backends/opencl/api/arguments.hpp"
#include "backends/opencl/api/transfer.hpp"
#include "backends/opencl/fixes/waits/write_trial.hpp"

// Each sleeps until the work that a call would wait for has ended, and then makes or leaves the real call.
namespace backstall::opencl::fixes {

cl_int sleeping_finish(const api::Table& next, cl_command_queue queue);
cl_int sleeping_wait_for_events(const api::Table& next, api::List<cl_event> events);

struct BlockingCall {
  cl_command_queue queue;
  api::List<cl_event> wait_list;
  cl_mem memory;                          // Null for a call on pointers.
  std::optional<api::Transfer> transfer;  // If its geometry can be checked.
};
// May begin a trial instead, which the caller keeps until the real call has returned.
void sleep_before(const BlockingCall& call, std::optional<WriteTrial>& trial);
void sleep_before_release(cl_mem memory);

}  // namespace backstall::opencl::fixes
