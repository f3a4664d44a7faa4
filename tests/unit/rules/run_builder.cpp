#include "run_builder.hpp"

#include <algorithm>
#include <cstring>
#include <map>
#include <span>
#include <stdexcept>
#include <string_view>
#include <utility>

#include "backends/registry/functions.hpp"
#include "model/channels.hpp"
#include "model/imported.hpp"
#include "model/load.hpp"
#include "trace/recording.hpp"

namespace backstall::synthetic {
namespace {

using trace::Id;

constexpr const char* kModulePath = "/app";
constexpr std::size_t kLogLine = 7;
constexpr std::uint32_t kFirstThreadId = 100;
constexpr std::uint64_t kFarApart = std::uint64_t{1} << 36;

// This build's APIs, and a made-up one that stands for an API which only a later build can record.
const trace::FunctionTable& function_table() {
  static const trace::FunctionTable kTable = [] {
    using trace::Operation;
    constexpr trace::ApiId kAcme = 77;
    trace::FunctionTable table = backends::function_table();
    table.add(
        {.id = kAcme, .name = "Acme", .statuses = {{2, trace::StatusClass::kOutOfMemory, "ACME_NO_MEMORY"}}});
    trace::FunctionId id = 2000;
    for (const auto& [name, operation] : {std::pair{"acmeStart", Operation::kSetup},
                                          {"acmeCompile", Operation::kBuild},
                                          {"acmeAllocate", Operation::kAllocate},
                                          {"acmeFree", Operation::kRelease},
                                          {"acmeLaunch", Operation::kLaunch},
                                          {"acmeLaunchGraph", Operation::kLaunch},
                                          {"acmeCopy", Operation::kTransfer},
                                          {"acmeWait", Operation::kWait}}) {
      table.add(id++, {name, kAcme, operation});
    }
    table.add(id++, {"acmeAcquire", kAcme, Operation::kCommand, trace::FunctionInfo::kAcquiresShared});
    table.add(id++, {"acmeRelease", kAcme, Operation::kCommand, trace::FunctionInfo::kReleasesShared});
    return table;
  }();
  return kTable;
}

trace::ApiId api_id(Api api) {
  const char* name = std::array{"OpenCL", "OpenGL", "Acme", "CUDA"}.at(static_cast<std::size_t>(api));
  return std::ranges::find(function_table().apis(), name, &trace::ApiInfo::name)->id;
}

trace::FunctionId function_id(const char* name) {
  if (name == nullptr) return trace::kNoFunction;
  static const auto kIds = [] {
    std::map<std::string_view, trace::FunctionId> all;
    for (trace::FunctionId id = 0; const trace::FunctionInfo& function : function_table().functions())
      all[function.name] = id++;
    return all;
  }();
  return kIds.at(name);
}

std::int32_t status_of(const char* error) {
  if (error == nullptr) return 0;
  for (const trace::ApiInfo& api : function_table().apis()) {
    const auto found = std::ranges::find(api.statuses, error, &trace::Status::name);
    if (found != api.statuses.end()) return found->code;
  }
  // A code that has no name, such as "error -9999".
  return std::stoi(std::string(error).substr(std::strlen("error ")));
}

// The function that each API has for some purpose.
struct UsualFunctions {
  const char* opencl = nullptr;
  const char* opengl = nullptr;
  const char* acme = nullptr;
  const char* cuda = nullptr;
};

// The tail of a record.
template <class T>
std::string tail_of(const std::vector<T>& values) {
  if (values.empty()) return {};
  return {reinterpret_cast<const char*>(values.data()), values.size() * sizeof(T)};
}

std::string texts(std::initializer_list<std::string_view> all) {
  std::string tail;
  for (const std::string_view text : all) tail.append(text).push_back('\0');
  return tail;
}

}  // namespace

// Holds the records in memory, one block for each thread of each process.
class MemoryRecording final : public trace::Recording {
 public:
  struct ThreadKey {
    std::uint32_t process = 0;
    std::uint32_t id = kFirstThreadId;
    auto operator<=>(const ThreadKey&) const = default;
  };

  template <class Record>
  void write(ThreadKey thread, Record record, std::string_view tail) {
    const std::size_t size =
        (sizeof record + tail.size() + trace::kRecordAlignment - 1) & ~(trace::kRecordAlignment - 1);
    record.header = {Record::kKind, 0, static_cast<std::uint16_t>(size)};
    std::string& block = blocks_[thread];
    block.append(reinterpret_cast<const char*>(&record), sizeof record).append(tail);
    block.append(size - sizeof record - tail.size(), '\0');
  }

  [[nodiscard]] const trace::Manifest& manifest() const override { return facts; }
  [[nodiscard]] const trace::FunctionTable& functions() const override { return function_table(); }

  [[nodiscard]] trace::Losses for_each_block(const BlockVisitor& visit) const override {
    for (const auto& [thread, records] : blocks_) {
      visit(thread.process, {{.thread = thread.id}, std::as_bytes(std::span(records))}, 1);
      visit(thread.process, {{.thread = thread.id, .stop_cause = stop_cause, .time = *facts.wall}, {}}, 1);
    }
    return {};
  }

  trace::Manifest facts{.wall = 0, .result = platform::ProcessResult{}};
  trace::StopCause stop_cause = trace::StopCause::kNone;

 private:
  std::map<ThreadKey, std::string> blocks_;
};

struct RunBuilder::State {
  struct QueueState {
    Api api = Api::kOpenCl;
    std::string device_key;
    Id device = 0;
    std::vector<Nanos> ends;  // Of its commands.
    [[nodiscard]] Nanos idle_at() const { return ends.empty() ? 0 : ends.back(); }
  };
  struct MemoryState {
    std::uint64_t bytes = 0;
    MemoryKind kind = MemoryKind::kBuffer;
    Id last_use = 0;
    Nanos last_use_end = 0;
  };

  MemoryRecording recording;
  MemoryRecording::ThreadKey thread;
  std::map<MemoryRecording::ThreadKey, Nanos> cpu_clocks;
  Nanos now = kUs;  // The loader takes a time of 0 for an unknown one.
  Id last_id = 0;
  Id queue = 0;
  Id stack = 0;
  Id kernel = 0;  // Every launch runs this one.
  Id build = 0;
  Id context = 0;
  std::map<std::pair<Id, std::uint32_t>, Id> variants;  // By build and work-group size.
  std::vector<Id> leaked_events;
  std::map<MemoryRecording::ThreadKey, Nanos> last_quick_calls;
  std::map<Id, QueueState> queues;
  std::map<Memory, MemoryState> memory;
  model::ChannelGraph channel_graph;
  std::optional<model::Imported> imported;

  template <class Record>
  void write(const Record& record, std::string_view tail = {}) {
    recording.write(thread, record, tail);
  }

  void last_until(Nanos time) { recording.facts.wall = std::max(*recording.facts.wall, time); }

  void advance(Nanos time, Nanos cpu) {
    now += time;
    cpu_clocks[thread] += cpu;
    last_until(now);
  }

  [[nodiscard]] bool is_opengl() const { return queues.at(queue).api == Api::kOpenGl; }

  const char* choose(const char* named, const UsualFunctions& usual) const {
    if (named != nullptr) return named;
    if (queues.at(queue).api == Api::kAcme) return usual.acme;
    if (queues.at(queue).api == Api::kCuda) return usual.cuda;
    return is_opengl() ? usual.opengl : usual.opencl;
  }

  [[nodiscard]] Nanos until_idle() const { return std::max<Nanos>(queues.at(queue).idle_at() - now, 0); }

  void write_call(const char* function, Nanos time, Nanos cpu, const char* error = nullptr,
                  std::uint32_t page_faults = 0) {
    const platform::SystemDescription& system = recording.facts.system;
    const Nanos step = std::max<Nanos>(system.cpu_clock_resolution, 1);
    const Nanos clock = (cpu_clocks[thread] + cpu) / step * step;
    write(trace::Call{.function = function_id(function),
                      .sleeps = static_cast<std::uint16_t>(
                          cpu < time && system.can_measure(platform::SystemDescription::kSleeps)),
                      .start = now,
                      .duration = time,
                      .cpu = clock - cpu_clocks[thread] / step * step,
                      .cpu_clock = clock,
                      .page_faults = page_faults,
                      .status = status_of(error),
                      .stack = stack});
    advance(time, cpu);
  }

  void write_call(const Call& call, const UsualFunctions& usual) {
    const Nanos time = call.drains_queue ? until_idle() : call.time;
    write_call(choose(call.function, usual), time, time * call.cpu_percent / 100, call.error);
  }

  void write_quick_call(const char* function, Nanos time) {
    const Nanos gap = now - std::exchange(last_quick_calls[thread], now);
    write(trace::QuickCall{.function = function_id(function),
                           .gap = static_cast<std::uint32_t>(gap),
                           .duration = trace::ShortDuration::encode(time)});
    advance(time, time);
  }

  Id variant_of(const Launch& launch) {
    Id& id = variants[{build, launch.group}];
    if (id != 0) return id;
    id = ++last_id;
    write(trace::KernelVariant{.id = id,
                               .kernel = kernel,
                               .build = build,
                               .flags = launch.group == 0 ? trace::KernelVariant::kDriverChoosesGroups : 0U,
                               .local_size = {launch.group, 1, 1},
                               .max_group_size = 256,
                               .group_multiple = 32});
    return id;
  }

  // Follows the record of the command's call, which began at `call_start` and has just returned.
  Id write_command(trace::Command command, std::vector<Id> references, const std::vector<Memory>& uses,
                   Nanos call_start, Nanos start, Nanos end, const char* error = nullptr) {
    command.id = ++last_id;
    command.queue = queue;
    command.flags |= trace::Command::kTimed;
    command.wait_count = static_cast<std::uint16_t>(references.size());
    command.use_count = static_cast<std::uint16_t>(uses.size());
    for (const Memory use : uses) {
      references.push_back(static_cast<Id>(use));
      memory.at(use).last_use = command.id;
      memory.at(use).last_use_end = end;
    }
    write(command, tail_of(references));
    // With these stamps the loader finds that the device's clock equals the host's.
    const Nanos queued =
        (command.flags & trace::Command::kBlocking) != 0 ? call_start : (call_start + now) / 2;
    write(trace::Timing{.command = command.id,
                        .status = status_of(error),
                        .queued = static_cast<std::uint64_t>(queued),
                        .start = static_cast<std::uint64_t>(start),
                        .end = static_cast<std::uint64_t>(end)});
    if ((command.flags & trace::Command::kUnordered) == 0) queues.at(queue).ends.push_back(end);
    last_until(end);
    return command.id;
  }

  void write_transfer(Id owner, Memory object, trace::Transfer::Direction direction, const Copy& copy) {
    const HostRows host = copy.host.value_or(HostRows{owner * kFarApart, memory.at(object).bytes});
    const std::uint64_t pitch = std::max(host.pitch, host.row_bytes);
    write(trace::Transfer{.owner = owner,
                          .memory = static_cast<Id>(object),
                          .direction = direction,
                          .pinned = static_cast<std::uint8_t>(copy.pinned),
                          .element_size = host.pixel_bytes,
                          .host_address = kFarApart + host.offset,
                          .row_bytes = host.row_bytes,
                          .rows = host.rows,
                          .slices = 1,
                          .host_row_pitch = pitch,
                          .host_slice_pitch = pitch * host.rows});
    if (copy.content != 0)
      write(trace::Digest{
          .owner = owner, .sample = copy.content, .full = {copy.hashed ? copy.content : 0, copy.variant}});
  }

  // An OpenGL transfer waits only for its object, not for the queue. OpenGL has no blocking upload either.
  void transfer(const char* function, Memory object, trace::Transfer::Direction direction, const Copy& copy) {
    const MemoryState before = memory.at(object);
    const Nanos call_start = now;
    const bool is_async = copy.mode == CopyMode::kAsync;
    const Nanos ready = is_opengl() ? before.last_use_end : queues.at(queue).idle_at();
    const Nanos start = std::max(ready, is_async ? now + kUs : now);
    const Nanos cpu = copy.time + (start - now) * copy.wait_cpu_percent / 100;
    write_call(function, is_async ? kUs : start + copy.time - now, is_async ? kUs : cpu, nullptr,
               copy.page_faults);
    trace::Command command{};
    std::vector<Id> waits;
    if (copy.mode == CopyMode::kKnownToBlock ||
        (copy.mode == CopyMode::kBlocking && !(is_opengl() && direction == trace::Transfer::kToDevice)))
      command.flags |= trace::Command::kBlocking;
    if (is_opengl()) {
      command.flags |= trace::Command::kUnordered;
      if (before.last_use != 0) waits.push_back(before.last_use);
    }
    const Id id = write_command(command, waits, {object}, call_start, start, start + copy.time);
    write_transfer(id, object, direction, copy);
  }

  model::Imported& imported_file() {
    if (!imported) imported = model::Imported{.api = "OpenCL", .proof_command = "backstall run app"};
    return *imported;
  }

  [[nodiscard]] std::size_t stage_named(const std::string& name) const {
    const auto found = std::ranges::find(channel_graph.stages, name, &model::Stage::name);
    if (found == channel_graph.stages.end()) throw std::invalid_argument("there is no stage " + name);
    return static_cast<std::size_t>(found - channel_graph.stages.begin());
  }
};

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

RunBuilder& RunBuilder::stage(const Stage& stage) {
  state_->channel_graph.stages.push_back({.name = stage.name,
                                          .kernel = stage.copy_of.empty() ? stage.name : stage.copy_of,
                                          .autorun = stage.autorun,
                                          .window = stage.window,
                                          .busy = stage.busy});
  state_->imported_file();
  state_->last_until(stage.window);
  return *this;
}

RunBuilder& RunBuilder::channel(const Channel& channel) {
  const auto end_at = [&](const std::string& name, std::uint64_t items, Nanos blocked) {
    const std::size_t stage = state_->stage_named(name);
    return model::ChannelEnd{.stage = stage,
                             .items = items,
                             .bytes = 4 * items,
                             .window = state_->channel_graph.stages[stage].window,
                             .blocked = blocked};
  };
  state_->channel_graph.channels.push_back(
      {.name = channel.name,
       .depth = channel.depth,
       .writer = end_at(channel.writer, channel.items, channel.full),
       .reader = end_at(channel.reader, channel.items_read.value_or(channel.items), channel.empty)});
  return *this;
}

RunBuilder& RunBuilder::memory_port(const MemoryPort& port) {
  state_->channel_graph.ports.push_back({.stage = state_->stage_named(port.stage),
                                         .memory = "DDR",
                                         .stalled = port.stalled,
                                         .share_of_peak = port.share_of_peak});
  return *this;
}

RunBuilder& RunBuilder::clock_rate(double hertz) {
  state_->channel_graph.clock_hz = hertz;
  return *this;
}

RunBuilder& RunBuilder::emulated() {
  state_->channel_graph.emulated = true;
  return *this;
}

RunBuilder& RunBuilder::log_filter(const LoggedFilter& filter) {
  state_->imported_file().filters.push_back({.name = filter.name,
                                             .on_gpu = filter.on_gpu,
                                             .count = filter.count,
                                             .wall = filter.wall,
                                             .cpu = filter.cpu});
  return sleep(filter.wall);
}

RunBuilder& RunBuilder::log_tiling(const LoggedTiling& tiling) {
  state_->imported_file().tilings.push_back({.filter = tiling.filter,
                                             .line = kLogLine,
                                             .image = {1000, 1000},
                                             .halo = {125, 0},
                                             .largest_tile = {625, 1000},
                                             .tiles = 2,
                                             .work_ratio = tiling.work_ratio,
                                             .tiles_estimated = tiling.estimated,
                                             .failed = tiling.failed,
                                             .wall = tiling.wall,
                                             .peak_bytes = tiling.peak_bytes});
  return sleep(tiling.wall.value_or(0));
}

RunBuilder& RunBuilder::log_fallback(const LoggedFallback& fallback) {
  state_->imported_file().fallbacks.push_back({.filter = fallback.filter,
                                               .line = kLogLine,
                                               .quotation = fallback.quotation,
                                               .count = fallback.count});
  return *this;
}

RunBuilder& RunBuilder::log_transfers(Nanos time) {
  state_->imported_file().transfers.push_back({.name = "write", .time = time});
  return *this;
}

RunBuilder& RunBuilder::log_cpu_device() {
  state_->imported_file().device_is_cpu = true;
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
