#include "run_builder.hpp"

#include "model/load.hpp"
#include "run_builder_state.hpp"

namespace backstall::synthetic {
namespace {

constexpr const char* kModulePath = "/app";

}  // namespace

RunBuilder::RunBuilder(Api api, Processor processor) : state_(std::make_unique<State>()) {
  state_->write(trace::Process{.pid = kFirstThreadId}, texts({"app"}));
  add_device(api, processor);
}
RunBuilder::RunBuilder(RunBuilder&&) noexcept = default;
RunBuilder& RunBuilder::operator=(RunBuilder&&) noexcept = default;
RunBuilder::~RunBuilder() = default;

RunBuilder& RunBuilder::start_process() {
  const Api api = state_->queues.at(state_->queue).api;
  const std::uint32_t process = state_->thread.process + 1;
  state_->thread = {process, kFirstThreadId + process};
  state_->stack = state_->kernel = state_->build = 0;
  state_->variants.clear();
  state_->write(trace::Process{.pid = state_->thread.id}, texts({"app"}));
  return add_device(api);
}

RunBuilder& RunBuilder::add_device(Api api, Processor processor) {
  const Id device = ++state_->last_id;
  const std::string key = "device-" + std::to_string(device);
  std::uint16_t traits = 0;
  if (processor == Processor::kGpu) traits = trace::Device::kGpu;
  if (processor == Processor::kCpu && api == Api::kOpenGl) traits = trace::Device::kSoftwareRenderer;
  if (processor == Processor::kIntegratedGpu) traits = trace::Device::kGpu | trace::Device::kSharesHostMemory;
  if (processor == Processor::kAccelerator) traits = trace::Device::kAccelerator;
  const trace::Device::Clock clock =
      api == Api::kOpenGl ? trace::Device::kRunClock : trace::Device::kDeviceClock;
  state_->write(
      trace::Device{
          .id = device, .api = api_id(api), .clock = clock, .traits = traits, .compute_units = kComputeUnits},
      texts({key, "platform", "1.0", key}));
  state_->queue = ++state_->last_id;
  state_->write(trace::Queue{.id = state_->queue, .device = device});
  state_->queues[state_->queue] = {api, key, device};
  return *this;
}

Queue RunBuilder::queue() const { return Queue{state_->queue}; }

RunBuilder& RunBuilder::on(Queue queue) {
  state_->queue = static_cast<Id>(queue);
  return *this;
}

RunBuilder& RunBuilder::on_thread(std::uint32_t number) {
  state_->thread.id = kFirstThreadId + state_->thread.process + 1000 * number;
  return *this;
}

RunBuilder& RunBuilder::in_function(const std::string& name) {
  const Id module = ++state_->last_id;
  state_->write(trace::Module{.id = module}, texts({kModulePath, ""}));
  state_->stack = ++state_->last_id;
  const trace::Frame frame{.module = module, .offset = state_->stack};
  state_->write(trace::Stack{.id = state_->stack}, tail_of(std::vector{frame}));
  state_->recording.facts.places[trace::frame_key(kModulePath, frame.offset)] = {{name, "app.cpp", 1}};
  return *this;
}

RunBuilder& RunBuilder::in_stack(const std::vector<StackFrame>& frames) {
  std::vector<trace::Frame> tail;
  for (const auto& [module, function, source] : frames) {
    const Id id = ++state_->last_id;
    const bool is_script = module.ends_with(".py");
    state_->write(trace::Module{.id = id}, texts({module, "", is_script ? function : ""}));
    tail.push_back({.module = id, .offset = is_script ? 1 : id});
    if (!is_script && !function.empty())
      state_->recording.facts.places[trace::frame_key(module, id)] = {{function, source, !source.empty()}};
  }
  state_->stack = ++state_->last_id;
  state_->write(trace::Stack{.id = state_->stack}, tail_of(tail));
  return *this;
}

RunBuilder& RunBuilder::launching(const std::string& kernel) {
  state_->kernel = ++state_->last_id;
  state_->variants.clear();
  state_->write(trace::Kernel{.id = state_->kernel}, texts({kernel}));
  return *this;
}

RunBuilder& RunBuilder::work(Nanos time) {
  state_->advance(time, time);
  return *this;
}

RunBuilder& RunBuilder::sleep(Nanos time) {
  state_->advance(time, 0);
  return *this;
}

RunBuilder& RunBuilder::call(const Call& call) {
  state_->write_call(call, {"clFlush", "glFlush"});
  return *this;
}

RunBuilder& RunBuilder::quick_calls(const char* function, std::uint32_t count) {
  state_->write(trace::UntimedCalls{.function = function_id(function), .entered = count, .returned = count});
  return *this;
}

RunBuilder& RunBuilder::timed_quick_calls(const char* function, std::uint32_t count, Nanos each) {
  for (std::uint32_t i = 0; i < count; ++i) state_->write_quick_call(function, each);
  return *this;
}

RunBuilder& RunBuilder::build(const Build& build) {
  state_->write_call({.function = build.function, .time = build.time, .error = build.error},
                     {"clBuildProgram", "glLinkProgram", "acmeCompile", "cuModuleLoadData"});
  state_->write(trace::Build{.source_bytes = build.source_bytes, .fingerprint = build.source},
                texts({build.options, build.log}));
  const Id program = ++state_->last_id;
  state_->write(trace::Object{.id = program, .type = trace::Object::kProgram});
  state_->build = ++state_->last_id;
  state_->write(trace::Source{.id = state_->build,
                              .program = program,
                              .flags = build.unoptimised ? trace::Source::kUnoptimised : 0U,
                              .text = build.text != 0 ? build.text : build.source,
                              .skeleton = build.skeleton});
  return *this;
}

RunBuilder& RunBuilder::show_frame() { return call({.function = "eglSwapBuffers"}); }

Memory RunBuilder::allocate(std::uint64_t bytes, const Call& call, MemoryKind kind) {
  trace::Allocation record{.id = ++state_->last_id, .bytes = bytes, .extent = {bytes, 1, 1}};
  switch (kind) {
    case MemoryKind::kHostBuffer: record.kind = trace::MemoryKind::kHostBacked; [[fallthrough]];
    case MemoryKind::kReadOnlyBuffer: record.variant = 1; [[fallthrough]];
    case MemoryKind::kBuffer:
      state_->write_call(call, {"clCreateBuffer", "glBufferData", "acmeAllocate", "cuMemAlloc"});
      break;
    case MemoryKind::kPinned:
      state_->write_call(call, {.cuda = "cuMemHostAlloc"});
      record.kind = trace::MemoryKind::kPinnedHost;
      break;
    case MemoryKind::kImage:
      state_->write_call(call, {"clCreateImage", "glTexStorage2D"});
      record.type = state_->is_opengl() ? trace::Allocation::kTexture : trace::Allocation::kImage;
      break;
    case MemoryKind::kRenderbuffer:
      state_->write_call(call, {.opengl = "glRenderbufferStorage"});
      record.type = trace::Allocation::kRenderbuffer;
      break;
    case MemoryKind::kSharedPointer:
      state_->write_call(call, {.opencl = "clSVMAlloc", .cuda = "cuMemAllocManaged"});
      record.type = trace::Allocation::kPointer;
      record.kind = trace::MemoryKind::kManaged;
      record.flags = trace::Allocation::kUsesUnknown;
      break;
  }
  if (state_->queues.at(state_->queue).api == Api::kCuda) {
    record.type = trace::Allocation::kPointer;
    record.flags = trace::Allocation::kUsesUnknown;
  }
  state_->write(record);
  state_->write(trace::Owner{.id = record.id, .context = state_->context});
  state_->memory[Memory{record.id}] = {bytes, kind};
  return Memory{record.id};
}

Memory RunBuilder::allocate_filled(std::uint64_t bytes, std::uint64_t content, const Call& call) {
  const Memory memory = allocate(bytes, call);
  state_->write_transfer(static_cast<Id>(memory), memory, trace::Transfer::kToDevice, {.content = content});
  return memory;
}

RunBuilder& RunBuilder::release(Memory memory, const Call& call) {
  switch (state_->memory.at(memory).kind) {
    case MemoryKind::kImage: state_->write_call(call, {"clReleaseMemObject", "glDeleteTextures"}); break;
    case MemoryKind::kRenderbuffer: state_->write_call(call, {.opengl = "glDeleteRenderbuffers"}); break;
    case MemoryKind::kSharedPointer: state_->write_call(call, {"clSVMFree"}); break;
    default: state_->write_call(call, {"clReleaseMemObject", "glDeleteBuffers", "acmeFree", "cuMemFree"});
  }
  state_->write(trace::Released{.id = static_cast<Id>(memory)});
  return *this;
}

Kernel RunBuilder::create_kernel(const std::string& name, const Call& call) {
  state_->write_call(call, {"clCreateKernel"});
  state_->write(trace::Kernel{.id = ++state_->last_id}, texts({name}));
  return Kernel{state_->last_id};
}

RunBuilder& RunBuilder::release(Kernel kernel) {
  call({.function = "clReleaseKernel"});
  state_->write(trace::Released{.id = static_cast<Id>(kernel)});
  return *this;
}

Context RunBuilder::create_context(Nanos time) {
  call({.function = "clCreateContext", .time = time});
  state_->context = ++state_->last_id;
  state_->write(trace::Object{.id = state_->context, .type = trace::Object::kContext});
  create_queue();
  return Context{state_->context};
}

RunBuilder& RunBuilder::release(Context context) {
  call({.function = "clReleaseContext"});
  state_->write(trace::Released{.id = static_cast<Id>(context)});
  return *this;
}

Queue RunBuilder::create_queue(Nanos time) {
  state_->write_call({.time = time}, {"clCreateCommandQueue", "clCreateCommandQueue", "clCreateCommandQueue",
                                      "cuStreamCreate"});
  const State::QueueState old = state_->queues.at(state_->queue);
  state_->queue = ++state_->last_id;
  state_->write(trace::Queue{.id = state_->queue, .device = old.device});
  state_->write(trace::Owner{.id = state_->queue, .context = state_->context});
  state_->queues[state_->queue] = {old.api, old.device_key, old.device};
  return queue();
}

RunBuilder& RunBuilder::release(Queue queue) {
  call({.function = "clReleaseCommandQueue"});
  state_->write(trace::Released{.id = static_cast<Id>(queue)});
  return *this;
}

RunBuilder& RunBuilder::release_leaked_events() {
  for (const Id event : std::exchange(state_->leaked_events, {})) {
    state_->write_quick_call("clReleaseEvent", 100);
    state_->write(trace::Released{.id = event});
  }
  return *this;
}

RunBuilder& RunBuilder::leak_user_event() {
  call({.function = "clCreateUserEvent"});
  state_->write(trace::Sync{.id = ++state_->last_id, .type = trace::Sync::kUserEvent});
  return *this;
}

RunBuilder& RunBuilder::leak_semaphore() {
  call({.function = "clCreateSemaphoreWithPropertiesKHR"});
  state_->write(trace::Sync{.id = ++state_->last_id, .type = trace::Sync::kSemaphore});
  return *this;
}

RunBuilder& RunBuilder::launch(const Launch& launch) {
  State& state = *state_;
  const std::vector<Nanos>& ends = state.queues.at(state.queue).ends;
  const Nanos call_start = state.now;
  Nanos call_time = launch.call_time;
  if (launch.queue_limit > 0 && ends.size() >= launch.queue_limit)
    call_time = std::max(call_time, ends[ends.size() - launch.queue_limit] - state.now);
  state.write_call(state.choose(launch.function, {"clEnqueueNDRangeKernel", "glDispatchCompute", "acmeLaunch",
                                                  "cuLaunchKernel"}),
                   call_time, call_time);
  if (state.kernel == 0) {
    state.kernel = ++state.last_id;
    state.write(trace::Kernel{.id = state.kernel}, texts({"work"}));
  }
  const trace::Command command{.kernel = launch.function == nullptr ? state.variant_of(launch) : 0,
                               .flags = (launch.leaks_event ? trace::Command::kHasEvent : 0U) |
                                        (launch.function == nullptr ? trace::Command::kNamesVariant : 0U),
                               .global_size = {launch.width, launch.height, 1}};
  const Nanos start = state.now + state.until_idle() + launch.delay;
  const Id id = state.write_command(command, {}, launch.uses, call_start, start, start + launch.time,
                                    launch.device_error);
  if (launch.leaks_event) state.leaked_events.push_back(id);
  return *this;
}

RunBuilder& RunBuilder::launch_graph(const std::vector<GraphNode>& nodes, Nanos call_time) {
  State& state = *state_;
  const Nanos call_start = state.now;
  state.write_call(state.choose(nullptr, {.acme = "acmeLaunchGraph", .cuda = "cuGraphLaunch"}), call_time,
                   call_time);
  for (const GraphNode& node : nodes) {
    const Nanos start = state.now + state.until_idle();
    const Id id =
        state.write_command({}, {}, node.uses, call_start, start, start + node.time, node.device_error);
    if (node.uploads != 0)
      state.write_transfer(id, node.uses.front(), trace::Transfer::kToDevice, {.content = node.uploads});
  }
  return *this;
}

RunBuilder& RunBuilder::upload(Memory memory, const Copy& copy) {
  const bool is_image = state_->memory.at(memory).kind == MemoryKind::kImage;
  state_->transfer(
      is_image ? state_->choose(nullptr, {"clEnqueueWriteImage", "glTexSubImage2D"})
               : state_->choose(nullptr,
                                {"clEnqueueWriteBuffer", "glBufferSubData", "acmeCopy",
                                 copy.mode == CopyMode::kBlocking ? "cuMemcpyHtoD" : "cuMemcpyHtoDAsync"}),
      memory, trace::Transfer::kToDevice, copy);
  return *this;
}

RunBuilder& RunBuilder::download(Memory memory, const Copy& copy) {
  const bool is_image = state_->memory.at(memory).kind == MemoryKind::kImage;
  state_->transfer(
      is_image ? state_->choose(nullptr, {"clEnqueueReadImage", "glGetTexImage"})
               : state_->choose(nullptr,
                                {"clEnqueueReadBuffer", "glGetBufferSubData", "acmeCopy",
                                 copy.mode == CopyMode::kBlocking ? "cuMemcpyDtoH" : "cuMemcpyDtoHAsync"}),
      memory, trace::Transfer::kToHost, copy);
  return *this;
}

RunBuilder& RunBuilder::wait(const Wait& wait) {
  const Nanos time = std::max(state_->until_idle() + wait.latency, kUs);
  state_->write_call({.function = wait.function, .time = time, .cpu_percent = wait.cpu_percent},
                     {"clFinish", "glFinish", "acmeWait", "cuStreamSynchronize"});
  state_->write(trace::WaitedFor{.scope = state_->queue});
  return *this;
}

RunBuilder& RunBuilder::poll(Nanos pause) {
  call({});
  for (; state_->until_idle() > 0; sleep(pause)) state_->write_quick_call("clGetEventInfo", 100);
  return timed_quick_calls("clGetEventInfo", 1, 100);
}

RunBuilder& RunBuilder::sample(const ThreadSample& sample) {
  state_->write(trace::ThreadSample{.thread = sample.id,
                                    .time = state_->now,
                                    .cpu = sample.cpu,
                                    .callback_cpu = sample.callback_cpu,
                                    .yields = sample.yields,
                                    .origin = sample.started_by_driver ? trace::ThreadOrigin::kDriver
                                                                       : trace::ThreadOrigin::kProgram,
                                    .started_in = function_id(sample.started_in)},
                texts({"worker"}));
  return *this;
}

RunBuilder& RunBuilder::driver_reports_free(std::uint64_t bytes) {
  state_->write(trace::FreeMemory{.queue = state_->queue, .time = state_->now, .bytes = bytes});
  return *this;
}

RunBuilder& RunBuilder::calibrate(const Calibration& calibration) {
  state_->recording.facts.calibration[state_->queues.at(state_->queue).device_key] =
      to_text(DeviceCalibration{.launch_ns = calibration.launch_time,
                                .pageable_write_bytes_per_s = calibration.pageable_rate,
                                .pageable_read_bytes_per_s = calibration.pageable_rate,
                                .pinned_write_bytes_per_s = calibration.pinned_write_rate,
                                .pinned_read_bytes_per_s = calibration.pinned_read_rate,
                                .large_allocation_ns = calibration.large_allocation_time});
  return *this;
}

RunBuilder& RunBuilder::with_coarse_clocks(Nanos cpu_step) {
  state_->recording.facts.system.cpu_clock_resolution = cpu_step;
  state_->recording.facts.system.sleep_resolution = cpu_step;
  state_->recording.facts.system.measures = platform::SystemDescription::kThreadCpu;
  return *this;
}

RunBuilder& RunBuilder::lasts(Nanos wall) {
  if (wall < *state_->recording.facts.wall)
    throw std::invalid_argument("the run is already longer than that");
  state_->last_until(wall);
  return *this;
}

RunBuilder& RunBuilder::ends(Ending ending) {
  MemoryRecording& recording = state_->recording;
  if (ending == Ending::kKilled) recording.facts.result->termination = {.code = 9, .is_abnormal = true};
  if (ending == Ending::kOutlastedRecording) recording.facts.result.reset();
  if (ending == Ending::kRecordingStopped) recording.stop_cause = trace::StopCause::kSizeLimit;
  return *this;
}

Nanos RunBuilder::now() const { return state_->now; }

RunBuilder& RunBuilder::with_periods(Nanos timer_tick, Nanos display_period) {
  state_->recording.facts.system.timer_tick = timer_tick;
  state_->recording.facts.system.display_period = display_period;
  return *this;
}

RunBuilder& RunBuilder::with_fix(const std::string& name, std::uint64_t acted) {
  state_->write(trace::FixState{.acted = acted}, texts({name, ""}));
  state_->recording.facts.fixes.push_back(name);
  return *this;
}

model::Run RunBuilder::load() const { return load({}); }

model::Run RunBuilder::load(const model::Part& part) const {
  model::Run run = model::load_run(state_->recording, {}, part);
  if (!run.warnings.empty() && state_->recording.stop_cause == trace::StopCause::kNone)
    throw std::logic_error("the synthetic run is damaged: " + run.warnings.front());
  run.attachments.get_or_add<model::ChannelGraph>() = state_->channel_graph;
  if (state_->imported) run.attachments.get_or_add<model::Imported>() = *state_->imported;
  return run;
}

}  // namespace backstall::synthetic
