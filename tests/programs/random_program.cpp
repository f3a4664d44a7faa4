// Seeded random OpenCL programs. Each is valid, and has the same result whatever the timing.

#include <algorithm>
#include <array>
#include <atomic>
#include <cstdlib>
#include <cstring>
#include <deque>
#include <random>
#include <thread>

#include "process_state.hpp"

namespace scenario {
namespace {

using Triple = std::array<std::size_t, 3>;

constexpr const char* kSource = R"(
kernel void mix_into(global uint* to, global const uint* from, uint salt, uint steps) {
  const size_t i = get_global_id(0);
  uint x = to[i] * 31u + from[i] + salt;
  for (uint step = 0; step < (i == 0 ? steps : 0); ++step) x = x * 1664525u + 1013904223u;
  to[i] = x;
})";
// There are few sizes, so that the fix `pool` can reuse objects. The last is large enough to be staged.
constexpr std::array<std::size_t, 6> kSizes{4096, 4096, 65536, 65536, kMebibyte, 10 * kMebibyte};
constexpr std::size_t kViewAlignment = 1024;

// One thread of a random program. It shares no data with other threads, and each of its commands waits for
// the last command on the same objects. A gate is a user event that holds its commands back.
class RandomWorker {
 public:
  RandomWorker(Session& session, cl_program program, std::span<const cl_command_queue> queues, unsigned seed,
               bool uses_gates)
      : session_(session),
        queues_(queues),
        kernel_(clCreateKernel(program, "mix_into", nullptr)),
        random_(seed),
        uses_gates_(uses_gates) {}

  std::size_t run() {
    constexpr std::array kSteps{&RandomWorker::remake,    &RandomWorker::remake,
                                &RandomWorker::launch,    &RandomWorker::launch,
                                &RandomWorker::launch,    &RandomWorker::copy,
                                &RandomWorker::transfer,  &RandomWorker::transfer,
                                &RandomWorker::rectangle, &RandomWorker::map,
                                &RandomWorker::wait,      &RandomWorker::gate,
                                &RandomWorker::callback,  &RandomWorker::view,
                                &RandomWorker::misuse,    &RandomWorker::check_thread_state,
                                &RandomWorker::cancel,    &RandomWorker::remap,
                                &RandomWorker::signal};
    const std::shared_ptr<void> interruptions = below(3) == 0 ? start_interruptions() : nullptr;
    for (Object& object : objects_) make(object);
    for (int step = 0; step < 70; ++step)
      (this->*kSteps.at(below(kSteps.size())))(objects_.at(below(objects_.size())));
    open_gate();
    for (Object& object : objects_) read(object, true);
    for (cl_command_queue queue : queues_) add_to_hash(clFinish(queue));
    while (callbacks_left_ > 0) std::this_thread::yield();
    for (const std::vector<char>& bytes : host_)
      add_to_hash(std::hash<std::string_view>()({bytes.data(), bytes.size()}));
    return hash_;
  }

 private:
  struct Object {
    Buffer buffer;
    std::size_t size = 0;
    Event last;
  };

  std::size_t below(std::size_t limit) { return random_() % limit; }
  void add_to_hash(std::size_t value) { hash_ = hash_ * 1000003 + value; }
  void add_to_hash(cl_int status) { add_to_hash(static_cast<std::size_t>(status)); }

  // `call` is given a queue, a wait list and a pointer for its event.
  template <class Call>
  void enqueue(std::initializer_list<Object*> used, bool blocks, Call&& call) {
    if (blocks) open_gate();
    std::vector<cl_event> waits;
    for (const Object* object : used) {
      if (object->last && std::ranges::count(waits, object->last.get()) == 0)
        waits.push_back(object->last.get());
    }
    if (gate_) waits.push_back(gate_.get());
    cl_command_queue queue = queues_[below(queues_.size())];
    cl_event event = nullptr;
    check(call(queue, static_cast<cl_uint>(waits.size()), waits.empty() ? nullptr : waits.data(), &event));
    add_to_hash(clFlush(queue));
    add_to_hash(
        static_cast<std::size_t>(info<cl_command_type>(clGetEventInfo, event, CL_EVENT_COMMAND_TYPE)));
    for (Object* object : used) {
      clRetainEvent(event);
      object->last.reset(event);
    }
    clReleaseEvent(event);
  }

  void make(Object& object) {
    object.size = kSizes.at(below(kSizes.size()));
    object.buffer = session_.buffer(object.size);
    const auto value = static_cast<cl_uint>(random_());
    enqueue({&object}, false, [&](auto queue, auto... rest) {
      return clEnqueueFillBuffer(queue, object.buffer.get(), &value, sizeof value, 0, object.size, rest...);
    });
  }

  void remake(Object& object) {
    open_gate();
    object = {};
    make(object);
  }

  void mix(Object& to, Object& from, cl_mem target, std::size_t size) {
    const std::size_t items = std::min({size, from.size, std::size_t{65536}}) / sizeof(cl_uint);
    const std::size_t group = 64;
    const auto salt = static_cast<cl_uint>(random_());
    set_arguments(kernel_.get(), target, from.buffer.get(), salt,
                  static_cast<cl_uint>(below(3) == 0 ? below(1000000) : 0));
    enqueue({&to, &from}, false, [&](auto queue, auto... rest) {
      return clEnqueueNDRangeKernel(queue, kernel_.get(), 1, nullptr, &items, &group, rest...);
    });
  }

  Object& other_than(const Object& object) {
    return objects_.at(
        (static_cast<std::size_t>(&object - objects_.data()) + 1 + below(objects_.size() - 1)) %
        objects_.size());
  }

  void launch(Object& object) { mix(object, other_than(object), object.buffer.get(), object.size); }

  void view(Object& object) {
    open_gate();
    const cl_buffer_region part{kViewAlignment * below(3), kViewAlignment};
    const Buffer part_of_it(
        clCreateSubBuffer(object.buffer.get(), 0, CL_BUFFER_CREATE_TYPE_REGION, &part, nullptr));
    mix(object, other_than(object), part_of_it.get(), part.size);
    // Not every driver keeps a sub-buffer alive for the commands that use it.
    cl_event last = object.last.get();
    add_to_hash(clWaitForEvents(1, &last));
  }

  void copy(Object& object) {
    Object& from = other_than(object);
    const std::size_t size = 1 + below(std::min(object.size, from.size));
    enqueue({&object, &from}, false, [&](auto queue, auto... rest) {
      return clEnqueueCopyBuffer(queue, from.buffer.get(), object.buffer.get(), 0, 0, size, rest...);
    });
  }

  char* new_host(std::size_t size) {
    return host_.emplace_back(pattern(size, static_cast<unsigned>(random_()))).data();
  }

  void read(Object& object, bool blocks) {
    char* host = host_.emplace_back(object.size).data();
    enqueue({&object}, blocks, [&](auto queue, auto... rest) {
      return clEnqueueReadBuffer(queue, object.buffer.get(), blocks, 0, object.size, host, rest...);
    });
  }

  void transfer(Object& object) {
    const bool blocks = below(3) != 0;
    if (below(2) == 0) return read(object, blocks);
    const std::size_t offset = below(object.size / 8);
    char* host = new_host(object.size - offset);
    enqueue({&object}, blocks, [&](auto queue, auto... rest) {
      return clEnqueueWriteBuffer(queue, object.buffer.get(), blocks, offset, object.size - offset, host,
                                  rest...);
    });
  }

  void rectangle(Object& object) {
    const bool blocks = below(3) != 0;
    const bool writes = below(2) == 0;
    const std::size_t pitch = 512 << below(3);
    const Triple origin{below(32), 0, 0};
    const Triple region{pitch - 32 - below(32), object.size / pitch, 1};
    const std::size_t host_pitch = pitch + below(100);
    char* host = new_host(host_pitch * region[1] + 64);
    enqueue({&object}, blocks, [&](auto queue, auto... rest) {
      const auto call = [&](auto function) {
        return function(queue, object.buffer.get(), blocks, origin.data(), origin.data(), region.data(),
                        pitch, 0, host_pitch, 0, host, rest...);
      };
      return writes ? call(clEnqueueWriteBufferRect) : call(clEnqueueReadBufferRect);
    });
  }

  void map(Object& object) {
    char* start = nullptr;
    enqueue({&object}, true, [&](auto queue, auto... rest) {
      cl_int status = CL_SUCCESS;
      start = static_cast<char*>(clEnqueueMapBuffer(queue, object.buffer.get(), CL_TRUE,
                                                    CL_MAP_READ | CL_MAP_WRITE, 0, 4096, rest..., &status));
      return status;
    });
    add_to_hash(std::hash<std::string_view>()({start, 4096}));
    std::memset(start, static_cast<int>(below(256)), 100);
    enqueue({&object}, false, [&](auto queue, auto... rest) {
      return clEnqueueUnmapMemObject(queue, object.buffer.get(), start, rest...);
    });
  }

  void wait(Object& object) {
    open_gate();
    cl_event last = object.last.get();
    add_to_hash(below(2) == 0
                    ? clWaitForEvents(1, &last)
                    : clFinish(info<cl_command_queue>(clGetEventInfo, last, CL_EVENT_COMMAND_QUEUE)));
    add_to_hash(info<cl_int>(clGetEventInfo, last, CL_EVENT_COMMAND_EXECUTION_STATUS));
  }

  void gate(Object& /*object*/) {
    if (uses_gates_ && !gate_) gate_.reset(clCreateUserEvent(session_.context(), nullptr));
  }

  void open_gate() {
    if (gate_) add_to_hash(clSetUserEventStatus(Event(std::move(gate_)).get(), CL_COMPLETE));
  }

  void callback(Object& object) {
    ++callbacks_left_;
    const auto count = [](cl_event, cl_int, void* left) { --*static_cast<std::atomic<int>*>(left); };
    const cl_int status = clSetEventCallback(object.last.get(), CL_COMPLETE, count, &callbacks_left_);
    // Wine refuses every callback.
    if (status != CL_SUCCESS) --callbacks_left_;
    add_to_hash(status);
  }

  void misuse(Object& object) {
    open_gate();
    add_to_hash(clEnqueueReadBuffer(queues_[0], object.buffer.get(), CL_TRUE, 1, object.size,
                                    new_host(object.size), 0, nullptr, nullptr));
  }

  void check_thread_state(Object& /*object*/) {
    add_to_hash(std::size_t{thread_state_changed_by_calls(session_, below(300))});
  }

  void cancel(Object& /*object*/) {
    add_to_hash(
        is_cancelled_only_after([this, rounds = below(300)] { make_quiet_calls(session_, rounds); }) ? 1 : 0);
  }

  void remap(Object& object) {
    const auto read_into = [&](std::span<char> host) {
      enqueue({&object}, true, [&](auto queue, auto... rest) {
        return clEnqueueReadBuffer(queue, object.buffer.get(), CL_TRUE, 0, host.size(), host.data(), rest...);
      });
      add_to_hash(std::hash<std::string_view>()({host.data(), host.size()}));
    };
    add_to_hash(can_remap_after(object.size, read_into) ? 1 : 0);
  }

  void signal(Object& /*object*/) { add_to_hash(deliveries_of_a_signal()); }

  Session& session_;
  std::span<const cl_command_queue> queues_;
  Owned<cl_kernel> kernel_;
  std::mt19937 random_;
  bool uses_gates_;
  std::array<Object, 4> objects_;
  std::deque<std::vector<char>> host_;
  Event gate_;
  std::atomic<int> callbacks_left_{0};
  std::size_t hash_ = 0;
};

// random_programs FIRST_SEED COUNT
SCENARIO(random_programs) {
  for (std::size_t seed = number(0); seed < number(0) + number(1); ++seed) {
    std::mt19937 random(seed);
    // Each program has a new context, so that the fixes must also release what they hold in the old one.
    Session own;
    const auto program = own.build(kSource);
    std::vector<Owned<cl_command_queue>> more_queues(random() % 3);
    std::vector<cl_command_queue> queues{own.queue()};
    for (auto& queue : more_queues) {
      const cl_command_queue_properties order =
          random() % 3 == 0 ? CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE : 0;
      queue = own.new_queue(order | (random() % 2 == 0 ? CL_QUEUE_PROFILING_ENABLE : 0));
      queues.push_back(queue.get());
    }
    std::vector<std::size_t> results(random() % 2 == 0 ? 1 : 2 + random() % 2);
    {
      std::vector<std::jthread> threads;
      threads.reserve(results.size());
      // Only a single thread uses gates. On a driver whose releases block, one thread's closed gate could
      // block another thread, and the driver with it.
      for (std::size_t& result : results) {
        threads.emplace_back([&, worker_seed = random()] {
          result = RandomWorker(own, program.get(), queues, worker_seed, results.size() == 1).run();
        });
        // Clover in Debian's Mesa crashes when two threads call it at once, so tests/drivers.py sets this for
        // it.
        if (std::getenv("EXAMPLE_THREADS_IN_TURN") != nullptr) threads.back().join();
      }
    }
    for (const std::size_t result : results)
      say(("seed " + std::to_string(seed)).c_str(), static_cast<long long>(result >> 1));
    say("open files", open_file_count());
  }
  end_by(ways_to_end().at((number(0) + number(1)) % ways_to_end().size()));
}

}  // namespace
}  // namespace scenario
