// An OpenCL driver in memory, for unit tests of layers. It has no clock and no threads of its own.

#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "backends/opencl/api/table.hpp"

namespace backstall::fake_opencl {

using opencl::api::Function;

// A call that reached the driver.
struct Call {
  Function function;
  const void* subject;  // The first argument, if it is a pointer.
  bool blocking;        // A read, write or map that was told to block.
};

struct Options {
  cl_device_type device_type = CL_DEVICE_TYPE_GPU;
  std::string extensions;
};

// A command stays queued until the test completes it or something waits for it, and only then moves its
// bytes. A marker completes as soon as the commands before it have. A new buffer holds zeros. The next object
// of a kind gets the handle that was freed last, so that stale state in a layer shows.
// Functions that it lacks, such as those for images, fail with CL_INVALID_OPERATION. Any thread may call it.
class Driver {
 public:
  explicit Driver(Options options = {});
  Driver(const Driver&) = delete;
  Driver& operator=(const Driver&) = delete;
  ~Driver();

  [[nodiscard]] const opencl::api::Table& table() const;
  [[nodiscard]] cl_device_id device() const;

  // Completes the event's command and those before it in its queue. A negative status makes it fail instead.
  void complete(cl_event event, cl_int status = CL_COMPLETE);
  // Completes every command that does not wait for an unset user event.
  void complete_all();
  // Calls complete_all() in every `polls`-th query of an unfinished event's status. 0, the default, is never.
  void complete_after_polls(int polls);
  [[nodiscard]] std::size_t pending_commands() const;

  // After `skip` more calls of `function`, the next `times` fail with `error` and do nothing.
  void fail(Function function, cl_int error, int times = 1, int skip = 0);
  // Runs `action` at the start of every call of `function`. It may call the driver or a layer.
  void before(Function function, std::function<void()> action);

  [[nodiscard]] std::vector<Call> calls() const;
  // With a `subject`, only the calls whose first argument it was.
  [[nodiscard]] std::size_t count(Function function, const void* subject = nullptr) const;
  void clear_calls();

  // 0 once the object has been freed. Commands and child objects hold no references.
  [[nodiscard]] cl_uint references(const void* handle) const;
  [[nodiscard]] std::size_t live_objects() const;
  [[nodiscard]] std::size_t peak_buffer_bytes() const;
  [[nodiscard]] std::span<std::byte> contents(cl_mem buffer) const;
  // Uses of freed handles, and waits that could never end. A test should expect none.
  [[nodiscard]] std::vector<std::string> misuses() const;

 private:
  class Implementation;
  std::unique_ptr<Implementation> self_;
};

}  // namespace backstall::fake_opencl
