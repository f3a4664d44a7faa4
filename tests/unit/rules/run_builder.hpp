// Builds synthetic runs, so that the rules can be tested with no driver and no clock.
//
// A test acts as the program: it allocates, launches, copies and waits. The builder acts as the driver and
// the recorder: it keeps a simulated clock, runs each queue's commands in order, and writes records, which
// the real loader then reads. Only run_builder.cpp knows the format and the model.

#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/time.hpp"

namespace backstall::model {
struct Part;
struct Run;
}  // namespace backstall::model

namespace backstall::synthetic {

inline constexpr Nanos kUs = kMicrosecond;
inline constexpr Nanos kMs = kMillisecond;
inline constexpr std::uint64_t kMiB = 1 << 20;

// Acme is made up. Its recordings describe it, but this build has no backend and no advice for it.
enum class Api { kOpenCl, kOpenGl, kAcme, kCuda };
// An OpenGL device on the CPU is a software renderer.
enum class Processor { kGpu, kCpu, kIntegratedGpu, kAccelerator };
inline constexpr std::uint32_t kComputeUnits = 4;  // Of every device.

enum class Queue : std::uint32_t {};
enum class Memory : std::uint32_t {};
enum class Kernel : std::uint32_t {};
enum class Context : std::uint32_t {};
enum class MemoryKind {
  kBuffer,
  kReadOnlyBuffer,
  kImage,
  kRenderbuffer,
  kSharedPointer,
  kHostBuffer,
  kPinned
};

// In the structs below, a null `function` stands for the usual function of the current queue's API, and an
// `error` is a name such as "CL_OUT_OF_RESOURCES".

struct Call {
  const char* function = nullptr;
  Nanos time = kUs;
  bool drains_queue = false;  // The call lasts until the current queue is empty, in place of `time`.
  int cpu_percent = 100;
  const char* error = nullptr;
};

struct Build {
  const char* function = nullptr;
  Nanos time = kUs;
  std::uint64_t source = 0;  // Equal numbers mean equal source and options. 0 is a program from a binary.
  const char* error = nullptr;
  std::string options;
  std::string log;
  std::uint64_t skeleton = 0;  // Equal numbers mean sources that differ only in constants.
  std::uint64_t text = 0;      // Of the source without the options, if that is not `source`.
  bool unoptimised = false;
  std::uint32_t source_bytes = 0;
};

// A launch, or any other command that does not move host memory.
struct Launch {
  const char* function = nullptr;
  Nanos time = 10 * kUs;  // On the device.
  std::vector<Memory> uses;
  Nanos call_time = kUs;
  std::size_t queue_limit = 0;  // If not 0, the call blocks while this many commands are in flight.
  std::uint32_t width = 0;      // The global size.
  std::uint32_t height = 0;
  bool leaks_event = false;
  const char* device_error = nullptr;
  std::uint32_t group = 64;  // The work-group size; 0 leaves it to the driver.
  Nanos delay = 0;           // From when it could start until it does.
};

// One of the commands that a single call enqueues, as the launch of a graph does. They run in order.
struct GraphNode {
  Nanos time = 10 * kUs;
  std::vector<Memory> uses;
  std::uint64_t uploads = 0;  // If not 0, it uploads this content to the first object that it uses.
  const char* device_error = nullptr;
};

// Rows of host memory. A plain run of bytes is one row.
struct HostRows {
  std::uint64_t offset = 0;  // Into one large array that all such transfers share.
  std::uint64_t row_bytes = 0;
  std::uint64_t rows = 1;
  std::uint64_t pitch = 0;
  std::uint16_t pixel_bytes = 1;
};

enum class CopyMode {
  kBlocking,
  kAsync,
  kBlocksAnyway,  // The program asked not to block, and the driver copied inside the call.
  kKnownToBlock,  // The same, and the recorder knew that it would.
};

struct Copy {
  Nanos time = 10 * kUs;  // Without the wait for earlier work.
  CopyMode mode = CopyMode::kBlocking;
  std::uint64_t content = 0;  // Equal numbers mean equal bytes. 0 means that no sample was taken.
  std::uint64_t variant = 0;  // Copies that differ only in this have equal samples, but other bytes.
  bool hashed = true;         // If false, the content is known only by its sample.
  bool pinned = false;
  std::uint32_t page_faults = 0;
  int wait_cpu_percent = 0;
  std::optional<HostRows> host;  // By default the whole object, from memory that no other transfer is near.
};

// A wait for all of the current queue's commands.
struct Wait {
  const char* function = nullptr;
  Nanos latency = 0;  // From the end of the last command to the return of the call.
  int cpu_percent = 0;
};

// A reading of the CPU clock of a thread that makes no calls.
struct ThreadSample {
  std::uint32_t id = 900;
  Nanos cpu = 0;
  Nanos callback_cpu = 0;
  std::uint32_t yields = 0;
  const char* started_in = "clCreateContext";  // Null if it is unknown.
  bool started_by_driver = true;
};

// What `backstall doctor` measured. Rates are in bytes a second.
struct Calibration {
  std::int64_t pageable_rate = 0;
  std::int64_t pinned_write_rate = 0;
  std::int64_t pinned_read_rate = 0;
  Nanos launch_time = 0;
  Nanos large_allocation_time = 0;  // For 64 MiB.
};

// A path that ends in .py is a script's. Any other frame has a line only if it has a source file.
struct StackFrame {
  std::string module;
  std::string function;
  std::string source;
};

enum class Ending { kExited, kKilled, kOutlastedRecording, kRecordingStopped };

// The counters of an FPGA kernel.
struct Stage {
  std::string name;
  Nanos window = kSecond;
  std::optional<Nanos> busy;  // If absent, the analysis infers it from the stalls.
  bool autorun = false;
  std::string copy_of;  // The kernel, if it is replicated.
};

// The counters of an FPGA channel. An item has four bytes.
struct Channel {
  std::string name;
  std::string writer;
  std::string reader;
  Nanos full = 0;   // How long the writer was blocked.
  Nanos empty = 0;  // How long the reader was blocked.
  std::uint64_t items = 1'000'000;
  std::optional<std::uint64_t> items_read;  // If it differs from `items`.
  std::uint64_t depth = 8;
};

// A stage's load from the memory "DDR".
struct MemoryPort {
  std::string stage;
  std::optional<Nanos> stalled;
  std::optional<double> share_of_peak;
};

// A log's totals for one image filter.
struct LoggedFilter {
  std::string name = "blur";
  Nanos wall = 0;
  Nanos cpu = 0;
  std::uint64_t count = 1;
  bool on_gpu = true;
};

// A log's account of a 1000x1000 image, cut into two tiles of 625x1000.
struct LoggedTiling {
  std::string filter = "blur";
  double work_ratio = 1.25;
  std::optional<Nanos> wall;
  std::uint64_t peak_bytes = 0;
  bool estimated = false;
  bool failed = false;
};

struct LoggedFallback {
  std::string filter;  // Empty if the whole pipeline fell back.
  std::uint64_t count = 1;
  std::string quotation;
};

class RunBuilder {
 public:
  // Starts with one process, which has one thread, one device and one in-order queue.
  explicit RunBuilder(Api api = Api::kOpenCl, Processor processor = Processor::kGpu);
  RunBuilder(RunBuilder&&) noexcept;
  RunBuilder& operator=(RunBuilder&&) noexcept;
  ~RunBuilder();

  // Where the next calls are made. A new process or device becomes the current one, with a queue of its own.
  RunBuilder& start_process();
  RunBuilder& add_device(Api api = Api::kOpenCl, Processor processor = Processor::kGpu);
  [[nodiscard]] Queue queue() const;
  RunBuilder& on(Queue queue);
  RunBuilder& on_thread(std::uint32_t number);
  RunBuilder& in_function(const std::string& name);
  RunBuilder& in_stack(const std::vector<StackFrame>& frames);  // Innermost first.
  RunBuilder& launching(const std::string& kernel);

  // Time between calls, with and without CPU time.
  RunBuilder& work(Nanos time);
  RunBuilder& sleep(Nanos time);
  [[nodiscard]] Nanos now() const;

  RunBuilder& call(const Call& call);
  RunBuilder& quick_calls(const char* function, std::uint32_t count);
  RunBuilder& timed_quick_calls(const char* function, std::uint32_t count, Nanos each);
  // Later launches run a kernel of this build. Its program is never released.
  RunBuilder& build(const Build& build);
  RunBuilder& show_frame();

  Memory allocate(std::uint64_t bytes, const Call& call = {}, MemoryKind kind = MemoryKind::kBuffer);
  Memory allocate_filled(std::uint64_t bytes, std::uint64_t content, const Call& call = {});
  RunBuilder& release(Memory memory, const Call& call = {});
  Kernel create_kernel(const std::string& name, const Call& call = {});
  RunBuilder& release(Kernel kernel);
  // Later objects belong to it, and it comes with a new queue.
  Context create_context(Nanos time = kUs);
  RunBuilder& release(Context context);
  Queue create_queue(Nanos time = kUs);  // It becomes the current one.
  RunBuilder& release(Queue queue);
  RunBuilder& release_leaked_events();
  RunBuilder& leak_user_event();
  RunBuilder& leak_semaphore();

  RunBuilder& launch(const Launch& launch = {});
  RunBuilder& launch_graph(const std::vector<GraphNode>& nodes, Nanos call_time = kUs);  // In Acme or CUDA.
  RunBuilder& upload(Memory memory, const Copy& copy = {});
  RunBuilder& download(Memory memory, const Copy& copy = {});
  RunBuilder& wait(const Wait& wait = {});
  // Flushes, and asks for an event's status until the queue is empty. Each poll takes 100 ns.
  RunBuilder& poll(Nanos pause = 100 * kUs);

  // What was measured beside the calls.
  RunBuilder& sample(const ThreadSample& sample);
  RunBuilder& driver_reports_free(std::uint64_t bytes);
  RunBuilder& calibrate(const Calibration& calibration);

  // The run as a whole. By default it lasts until its last call or command ends.
  RunBuilder& lasts(Nanos wall);
  // Call it first. The CPU clock then moves in steps, and neither sleeps nor page faults are counted.
  RunBuilder& with_coarse_clocks(Nanos cpu_step);
  RunBuilder& ends(Ending ending);
  RunBuilder& with_periods(Nanos timer_tick, Nanos display_period);
  RunBuilder& with_fix(const std::string& name, std::uint64_t acted = 0);

  // An FPGA design's counters.
  RunBuilder& stage(const Stage& stage);
  RunBuilder& channel(const Channel& channel);
  RunBuilder& memory_port(const MemoryPort& port);
  RunBuilder& clock_rate(double hertz);
  RunBuilder& emulated();

  // An imported log. Its command for a proper recording is "backstall run app", and every entry is on line 7.
  RunBuilder& log_filter(const LoggedFilter& filter);
  RunBuilder& log_tiling(const LoggedTiling& tiling);
  RunBuilder& log_fallback(const LoggedFallback& fallback);
  RunBuilder& log_transfers(Nanos time);
  RunBuilder& log_cpu_device();

  [[nodiscard]] model::Run load() const;
  [[nodiscard]] model::Run load(const model::Part& part) const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace backstall::synthetic
