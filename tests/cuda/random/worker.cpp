// A random program's loop, and its steps other than copies.

#include "worker.hpp"

#include <mutex>

namespace scenario {

std::vector<std::string> RandomWorker::run() {
  struct Step {
    const char* name;
    void (RandomWorker::*run)(Object&);
  };
#define STEP(name) \
  Step { #name, &RandomWorker::name }
  constexpr std::array kSteps{STEP(remake),         STEP(launch),
                              STEP(launch),         STEP(launch),
                              STEP(wait),           STEP(wait),
                              STEP(wait),           STEP(gate),
                              STEP(gate),           STEP(host_function),
                              STEP(graph),          STEP(graph),
                              STEP(replace_stream), STEP(check_thread_state),
                              STEP(cancel),         STEP(signal),
                              STEP(fill),           STEP(copy),
                              STEP(copy),           STEP(upload),
                              STEP(upload),         STEP(download),
                              STEP(download),       STEP(rectangle),
                              STEP(through_array),  STEP(batch),
                              STEP(remap),          STEP(misuse)};
  check(cuCtxPushCurrent_v2(program_.context));
  const std::shared_ptr<void> interruptions = below(3) == 0 ? start_interruptions() : nullptr;
  {
    const std::unique_lock alone(program_.capture_lock);
    streams_ = {new_stream(), new_stream(CU_STREAM_NON_BLOCKING)};
    capture_streams_ = {new_stream(CU_STREAM_NON_BLOCKING), new_stream(CU_STREAM_NON_BLOCKING)};
    ordering_event_ = new_event(CU_EVENT_DISABLE_TIMING);
    awaited_event_ = new_event(static_cast<unsigned>(below(4)));
    unrecorded_event_ = new_event();
    flag_ = std::make_unique<HostFlag>();
    for (Object& object : objects_) make(object);
  }
  std::vector<std::string> lines;
  const auto end_step = [&](const char* name) {
    observe_thread();
    lines.push_back("step " + std::to_string(lines.size()) + " " + name + " " + std::to_string(hash_));
    hash_ = 0;
  };
  for (int count = 0; count < 70; ++count) {
    const Step& step = kSteps.at(below(kSteps.size()));
    (this->*step.run)(objects_.at(below(objects_.size())));
    end_step(step.name);
  }
  open_gate();
  const std::unique_lock alone(program_.capture_lock);
  observe(cuCtxSynchronize());
  observe(host_functions_run_);
  for (Object& object : objects_) {
    std::vector<char> bytes(object.memory.size());
    observe(cuMemcpy(reinterpret_cast<CUdeviceptr>(bytes.data()), object.memory.address(), bytes.size()));
    observe(bytes);
    object = {};
  }
  flag_.reset();
  end_step("end");
  return lines;
}

void RandomWorker::observe_thread() {
  observe(current_context() == program_.context ? 1 : 0);
  CUstreamCaptureMode mode = CU_STREAM_CAPTURE_MODE_GLOBAL;
  observe(cuThreadExchangeStreamCaptureMode(&mode));
  observe(mode);
}

RandomWorker::Object& RandomWorker::other_than(const Object& object) {
  const auto position = static_cast<std::size_t>(&object - objects_.data());
  return objects_.at((position + 1 + below(objects_.size() - 1)) % objects_.size());
}

CUstream RandomWorker::any_stream() {
  const std::array<CUstream, 5> streams{nullptr, CU_STREAM_LEGACY, CU_STREAM_PER_THREAD, streams_[0].get(),
                                        streams_[1].get()};
  return streams.at(below(streams.size()));
}

// It relies on the legacy stream's implicit ordering wherever that holds.
void RandomWorker::order(Object& object, CUstream stream) {
  const auto is_legacy = [](CUstream each) { return each == nullptr || each == CU_STREAM_LEGACY; };
  CUstream last = object.last_stream;
  object.last_stream = stream;
  const bool are_blocking = last != streams_[1].get() && stream != streams_[1].get();
  if (last == stream || (are_blocking && (is_legacy(last) || is_legacy(stream)))) return;
  check(cuEventRecord(ordering_event_.get(), last));
  check(cuStreamWaitEvent(stream, ordering_event_.get(), 0));
}

void RandomWorker::make(Object& object) {
  constexpr std::array kKinds{Memory::kDevice,  Memory::kDevice, Memory::kDevice,
                              Memory::kDevice,  Memory::kPooled, Memory::kVirtual,
                              Memory::kManaged, Memory::kPinned, Memory::kRegistered};
  object.kind = kKinds.at(below(kKinds.size()));
  object.memory = Memory(kSizes.at(below(kSizes.size())), object.kind);
  object.last_stream = any_stream();
  check(cuMemsetD32Async(object.memory.address(), random_(), object.memory.size() / 4, object.last_stream));
}

void RandomWorker::remake(Object& object) {
  open_gate();
  const std::unique_lock alone(program_.capture_lock);
  // cuMemFree waits by itself.
  if (object.kind != Memory::kDevice) observe(cuStreamSynchronize(object.last_stream));
  object = {};
  make(object);
}

void RandomWorker::enqueue_mix(const Object& to, const Object& from, CUstream stream) {
  const std::size_t size = std::min({to.memory.size(), from.memory.size(), std::size_t{65536}});
  const std::size_t to_offset = below(2) * (to.memory.size() - size);
  const std::size_t from_offset = below(2) * (from.memory.size() - size);
  program_.kernels.mix_into(to.memory.address() + to_offset, from.memory.address() + from_offset, size,
                            random_(), stream);
}

void RandomWorker::launch(Object& object) {
  Object& from = other_than(object);
  CUstream stream = any_stream();
  order(object, stream);
  order(from, stream);
  if (below(2) == 0) program_.kernels.work(static_cast<double>(below(40)) / 10, stream);
  for (std::size_t left = below(8) == 0 ? 40 : 1; left > 0; --left) enqueue_mix(object, from, stream);
}

void RandomWorker::wait(Object& object) {
  open_gate();
  CUstream stream = object.last_stream;
  const std::size_t way = below(5);
  if (way == 0) {
    const std::unique_lock alone(program_.capture_lock);
    observe(cuCtxSynchronize());
  }
  const std::shared_lock shared(program_.capture_lock);
  if (way == 1)
    observe(stream == CU_STREAM_PER_THREAD ? cuStreamSynchronize_ptsz(nullptr) : cuStreamSynchronize(stream));
  if (way >= 2) {
    check(cuEventRecord(awaited_event_.get(), stream));
    while (way == 2 && cuEventQuery(awaited_event_.get()) == CUDA_ERROR_NOT_READY) std::this_thread::yield();
    if (way != 2) observe(cuEventSynchronize(awaited_event_.get()));
    observe(cuEventQuery(awaited_event_.get()));
  }
  // Other threads may have added to the legacy stream.
  if (way < 2 && program_.has_one_thread) observe(cuStreamQuery(stream));
  if (object.is_on_host()) observe(object.memory.bytes());
}

// One thread's closed gate would block the other threads' waits for the context.
void RandomWorker::gate(Object& object) {
  if (!program_.has_one_thread || is_gate_closed_) return;
  // An earlier gate's kernel must have seen the flag before it is cleared.
  observe(cuCtxSynchronize());
  flag_->set(0);
  is_gate_closed_ = true;
  program_.kernels.wait_for(*flag_, object.last_stream);
  observe(cuStreamQuery(object.last_stream));
  launch(object);
  copy(object);
}

void RandomWorker::open_gate() {
  flag_->set();
  is_gate_closed_ = false;
}

void RandomWorker::host_function(Object& object) {
  const auto count = [](void* counter) { ++*static_cast<std::atomic<std::size_t>*>(counter); };
  observe(cuLaunchHostFunc(object.last_stream, count, &host_functions_run_));
}

void RandomWorker::graph(Object& object) {
  open_gate();
  Object& from = other_than(object);
  const auto mode = static_cast<CUstreamCaptureMode>(below(3));
  std::unique_lock alone(program_.capture_lock, std::defer_lock);
  std::shared_lock shared(program_.capture_lock, std::defer_lock);
  mode == CU_STREAM_CAPTURE_MODE_GLOBAL ? alone.lock() : shared.lock();
  CUstream origin = capture_streams_[0].get();
  CUstream branch = capture_streams_[1].get();
  const auto follow = [event = new_event(CU_EVENT_DISABLE_TIMING)](CUstream later, CUstream earlier) {
    check(cuEventRecord(event.get(), earlier));
    check(cuStreamWaitEvent(later, event.get(), 0));
  };
  check(cuStreamBeginCapture_v2(origin, mode));
  enqueue_mix(object, from, origin);
  // The capture stays open for a while, as a recorder may poll meanwhile.
  pause(static_cast<int>(below(4)));
  follow(branch, origin);
  program_.kernels.work(0.2, branch);
  check(cuMemcpyAsync(from.memory.address(), object.memory.address(),
                      std::min(from.memory.size(), object.memory.size()) / 2, origin));
  follow(origin, branch);
  check(cuMemsetD8Async(object.memory.address(), random_(), 100, origin));
  if (below(6) == 0) observe(cuStreamSynchronize(origin));
  CUgraph captured = nullptr;
  observe(cuStreamEndCapture(origin, &captured));
  if (captured == nullptr) return;
  const Owned<CUgraph> graph(captured);
  CUgraphExec executable = nullptr;
  check(cuGraphInstantiateWithFlags(&executable, captured, 0));
  const Owned<CUgraphExec> owned(executable);
  for (std::size_t left = 1 + below(3); left > 0; --left) {
    CUstream stream = any_stream();
    order(object, stream);
    order(from, stream);
    observe(cuGraphLaunch(executable, stream));
  }
}

// The old stream may still have work, and the driver may give the new one its handle.
void RandomWorker::replace_stream(Object& /*object*/) {
  open_gate();
  const std::shared_lock shared(program_.capture_lock);
  const std::size_t which = below(2);
  for (Object& object : objects_) {
    if (object.last_stream == streams_.at(which).get()) order(object, streams_.at(1 - which).get());
  }
  streams_.at(which).reset();
  streams_.at(which) = new_stream(which == 0 ? CU_STREAM_DEFAULT : CU_STREAM_NON_BLOCKING);
}

// For these calls a driver needs no file, no cancellation point, and no system call that can fail.
void RandomWorker::make_quiet_calls(std::size_t rounds) const {
  for (std::size_t round = 0; round < rounds; ++round) {
    check(cuEventQuery(unrecorded_event_.get()));
    if (!test_cuda::is_in_use() || is_gate_closed_ || round % 64 != 0) continue;
    program_.kernels.work(0.5, streams_[1].get());
    check(cuStreamSynchronize(streams_[1].get()));
  }
}

void RandomWorker::check_thread_state(Object& /*object*/) {
  const std::shared_lock shared(program_.capture_lock);
  observe(thread_state_changed_by([this, rounds = below(300)] { make_quiet_calls(rounds); }));
}

void RandomWorker::cancel(Object& /*object*/) {
  const std::shared_lock shared(program_.capture_lock);
  observe(is_cancelled_only_after([this, rounds = below(300)] { make_quiet_calls(rounds); }) ? 1 : 0);
}

void RandomWorker::signal(Object& /*object*/) { observe(deliveries_of_a_signal()); }

}  // namespace scenario
