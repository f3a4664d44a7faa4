// One thread of a seeded random CUDA program. It shares no data with other threads, and each of its commands
// is ordered after the last command on the same memory, so its results do not depend on the timing.

#pragma once

#include <atomic>
#include <random>
#include <shared_mutex>

#include "tests/cuda/scenario.hpp"

namespace scenario {

// The last size is large enough to be staged, and is no whole number of chunks.
inline constexpr std::array<std::size_t, 5> kSizes{8192, 65536, kMebibyte, 9 * kMebibyte + 4096,
                                                   9 * kMebibyte + 4096};

// What the threads of a program share.
struct RandomProgram {
  CUcontext context;
  bool has_one_thread;
  Kernels kernels;
  // A capture in global mode forbids other threads to wait, and any capture forbids a wait for the context.
  // So those two hold this alone, and other waits and captures share it.
  std::shared_mutex capture_lock;
};

class RandomWorker {
 public:
  RandomWorker(RandomProgram& program, unsigned seed) : program_(program), random_(seed) {}

  // Returns a line for each step, with a hash of all that the step observed.
  std::vector<std::string> run();

 private:
  struct Object {
    Memory memory;
    Memory::Kind kind = Memory::kDevice;
    CUstream last_stream = nullptr;

    [[nodiscard]] bool is_on_host() const { return kind == Memory::kPinned || kind == Memory::kRegistered; }
    [[nodiscard]] bool is_on_device() const { return !is_on_host() && kind != Memory::kManaged; }
  };

  // The ways to issue a copy or a fill.
  enum Form { kLegacy, kPerThread, kAsync, kAsyncPerThread };
  struct Route {
    Form form;
    CUstream stream;
    [[nodiscard]] bool is_async() const { return form >= kAsync; }
  };

  std::size_t below(std::size_t limit) { return random_() % limit; }
  void observe(std::size_t value) { hash_ = hash_ * 1000003 + value; }
  void observe(std::span<const char> bytes) {
    observe(std::hash<std::string_view>()({bytes.data(), bytes.size()}));
  }

  Object& other_than(const Object& object);
  CUstream any_stream();
  Route any_route();
  // Makes the stream's next command follow the last one on the object.
  void order(Object& object, CUstream stream);
  void make(Object& object);
  void open_gate();
  void enqueue_mix(const Object& to, const Object& from, CUstream stream);
  void observe_thread();
  void make_quiet_calls(std::size_t rounds) const;

  // The steps of worker.cpp.
  void remake(Object& object);
  void launch(Object& object);
  void wait(Object& object);
  void gate(Object& object);
  void host_function(Object& object);
  void graph(Object& object);
  void replace_stream(Object& object);
  void check_thread_state(Object& object);
  void cancel(Object& object);
  void signal(Object& object);

  // The steps of copies.cpp, and their helpers.
  void fill(Object& object);
  void copy(Object& object);
  void upload(Object& object);
  void download(Object& object);
  void rectangle(Object& object);
  void through_array(Object& object);
  void batch(Object& object);
  void remap(Object& object);
  void misuse(Object& object);
  std::vector<char> random_bytes(std::size_t size);
  void finish_unless_documented(const Object& object, const Route& route);

  RandomProgram& program_;
  std::mt19937 random_;
  // The first is a blocking stream, and the second is not.
  std::array<Owned<CUstream>, 2> streams_;
  std::array<Owned<CUstream>, 2> capture_streams_;
  Owned<CUevent> ordering_event_, awaited_event_, unrecorded_event_;
  std::unique_ptr<HostFlag> flag_;
  // A gate is a kernel that waits for the flag. While it is closed, the thread makes no call that may block.
  bool is_gate_closed_ = false;
  std::array<Object, 5> objects_;
  std::atomic<std::size_t> host_functions_run_ = 0;
  std::size_t hash_ = 0;
};

}  // namespace scenario
