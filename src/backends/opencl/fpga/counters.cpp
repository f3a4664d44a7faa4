#include "backends/opencl/fpga/counters.hpp"

#include <algorithm>
#include <atomic>
#include <cstring>
#include <deque>
#include <map>
#include <mutex>
#include <set>
#include <thread>
#include <tuple>
#include <utility>

#include "backends/opencl/fpga/message.hpp"
#include "backends/opencl/fpga/source.hpp"
#include "platform/caller_state.hpp"
#include "platform/clock.hpp"
#include "platform/wait_on_address.hpp"
#include "runtime/recorder/thread_log.hpp"
#include "trace/format/channel_records.hpp"

namespace backstall::opencl::fpga {
namespace {

// Reading the thread's CPU clock takes a system call, so a busy stage does it only this often.
constexpr Nanos kAccountingInterval = 100 * kMicrosecond;

// The channel records of this process. Its writer never unmaps a block, so a record can be updated for as
// long as the process runs.
class ChannelLog {
 public:
  [[nodiscard]] Nanos now() const { return process_.clock.now(); }
  trace::Id new_id() { return process_.new_id(); }

  template <class Record>
  Record* add(const Record& record, std::initializer_list<std::string_view> texts) {
    const std::string tail = trace::text_tail(texts);
    const std::lock_guard lock(mutex_);
    Record* placed = writer_.append(record, 0, std::as_bytes(std::span(tail)));
    return placed != nullptr ? placed : &std::get<std::deque<Record>>(unrecorded_).emplace_back(record);
  }

  bool is_new_note(const std::string& text) {
    const std::lock_guard lock(mutex_);
    return notes_.insert(text).second;
  }
  void add_kernel(std::string_view name) {
    const std::lock_guard lock(mutex_);
    kernels_.emplace(name);
  }
  bool is_kernel(const std::string& function) {
    const std::lock_guard lock(mutex_);
    return kernels_.contains(function);
  }

 private:
  runtime::ProcessLog& process_ = runtime::per_process<runtime::ProcessLog>();
  std::mutex mutex_;
  trace::Writer writer_{process_.file, process_.clock, 0};
  std::tuple<std::deque<trace::ChannelNote>, std::deque<trace::ChannelStage>, std::deque<trace::ChannelEnd>>
      unrecorded_;
  std::set<std::string> notes_;
  std::set<std::string> kernels_;
};

std::string subscripts_of(const Message& message) {
  std::string text;
  for (std::size_t i = 0; i < message.subscript_count; ++i)
    text += "[" + std::to_string(message.subscripts.at(i)) + "]";
  return text;
}

// In Intel's FPGA emulator 2023.2, a channel's queue starts with the size of an item and then its capacity,
// which is its depth plus one. Returns 0 if the memory does not look like that.
std::uint64_t emulated_depth(const Message& message) {
  std::array<std::uint32_t, 2> head{};
  std::memcpy(head.data(), message.channel, sizeof head);
  return head[0] == message.item_bytes && head[1] > 1 ? head[1] - 1 : 0;
}

// A stage that spun while it is blocked would take a core from the stage that it waits for.
void back_off(Nanos waited) {
  static const std::atomic<std::uint32_t> kNeverChanges{0};
  if (waited < 200 * kMicrosecond) return std::this_thread::yield();
  platform::sleep_on(kNeverChanges, 0, std::min(waited / 8, kMillisecond));
}

// Counts for one kernel on one thread.
class StageCounter {
 public:
  StageCounter(ChannelLog& log, std::string kernel, const std::string& copy)
      : log_(log),
        kernel_(std::move(kernel)),
        record_(log.add(trace::ChannelStage{.id = log.new_id()}, {kernel_, copy})) {}

  [[nodiscard]] bool is_running() const { return running_; }

  // If the same kernel ran last on this thread, its next work item or its next autorun round continues the
  // time accounting.
  void enter(bool follows_itself) {
    const Nanos now = log_.now();
    if (!follows_itself || (!running_ && now - left_at_ > 10 * kAccountingInterval)) {
      wall_mark_ = now;
      cpu_mark_ = platform::thread_cpu_time();
      if (waiting_on_ != nullptr) std::exchange(waiting_on_, nullptr)->record->waiting_since = 0;
    }
    running_ = true;
  }

  void leave() {
    running_ = false;
    left_at_ = log_.now();
    if (left_at_ - wall_mark_ > kAccountingInterval) account_time(left_at_);
  }

  void moved(const Message& message) {
    End& end = end_of(message);
    ++end.record->items;
    const Nanos now = log_.now();
    if (waiting_on_ != nullptr) {
      waiting_on_->record->waiting_since = 0;
      if (end.failed_at_move == moves_) waiting_on_ = &end;
    }
    if (waiting_on_ != nullptr || now - wall_mark_ > kAccountingInterval) account_time(now);
    waiting_on_ = nullptr;
    ++moves_;
  }

  // One failed non-blocking try is not a wait, as the kernel may have other work. A second one with no item
  // moved in between is.
  void failed(const Message& message) {
    End& end = end_of(message);
    const bool blocks = (message.access & Message::kBlocks) != 0;
    const bool again = std::exchange(end.failed_at_move, moves_) == moves_;
    if (!blocks && !again) return;
    const Nanos now = log_.now();
    if (waiting_on_ == nullptr || (blocks && waiting_on_ != &end)) {
      if (waiting_on_ != nullptr) waiting_on_->record->waiting_since = 0;
      account_time(now);
      waiting_on_ = &end;
      end.record->waiting_since = now;
    }
    if (blocks) back_off(now - end.record->waiting_since);
  }

 private:
  struct End {
    trace::ChannelEnd* record = nullptr;
    std::uint64_t failed_at_move = UINT64_MAX;
  };

  // Adds the time since the last call to the blocked time of the awaited channel, or else to the busy time.
  void account_time(Nanos now) {
    const Nanos cpu = platform::thread_cpu_time();
    record_->window += now - wall_mark_;
    if (waiting_on_ != nullptr) {
      waiting_on_->record->blocked += now - wall_mark_;
    } else {
      record_->busy += cpu - cpu_mark_;
    }
    wall_mark_ = now;
    cpu_mark_ = cpu;
  }

  End& end_of(const Message& message) {
    End& end = ends_[{message.build, message.channel, message.access}];
    if (end.record != nullptr) return end;
    // In a function that the kernel calls, a name without subscripts may be a parameter's and not the
    // channel's.
    const std::string_view expression = message.expression;
    const bool exact = expression.find('[') == std::string_view::npos &&
                       (message.subscript_count > 0 || kernel_ == message.function);
    using Record = trace::ChannelEnd;
    const Record record{.stage = record_->id,
                        .flags = ((message.access & Message::kWrites) != 0 ? Record::kWrites : 0U) |
                                 ((message.access & Message::kBlocks) != 0 ? Record::kBlocks : 0U) |
                                 (exact ? Record::kExactName : 0U),
                        .build = static_cast<std::uint32_t>(message.build),
                        .item_bytes = static_cast<std::uint32_t>(message.item_bytes),
                        .address = reinterpret_cast<std::uintptr_t>(message.channel),
                        .depth = emulated_depth(message)};
    // For a source that came from no file, the compiler gives a number as the file's name.
    const std::string_view file = message.file;
    const bool has_name = file.find_first_not_of("0123456789") != std::string_view::npos;
    const std::string place = (has_name ? std::string(file.substr(file.rfind('/') + 1)) + ":" : "line ") +
                              std::to_string(message.line);
    end.record = log_.add(record, {std::string(expression) + subscripts_of(message), place});
    return end;
  }

  ChannelLog& log_;
  std::string kernel_;
  trace::ChannelStage* record_;
  std::map<std::tuple<std::uint64_t, const void*, std::uint64_t>, End> ends_;
  End* waiting_on_ = nullptr;
  std::uint64_t moves_ = 0;
  Nanos wall_mark_ = 0;
  Nanos cpu_mark_ = 0;
  Nanos left_at_ = 0;
  bool running_ = false;
};

// Routes the messages of one thread to the stage that it is running.
class ThreadCounters {
 public:
  void handle(Message& message) {
    switch (message.event) {
      case Message::kEnter: return enter(message);
      case Message::kLeave: return current_ != nullptr ? current_->leave() : void();
      case Message::kMayCount: message.answer = may_count(message) ? 1 : 0; return;
      case Message::kMoved: return stage_of(message).moved(message);
      case Message::kFailed: return stage_of(message).failed(message);
    }
  }

 private:
  // Identifies a string literal in a kernel by its build and its address, as a later build may reuse the
  // address.
  using StringId = std::pair<std::uint64_t, const char*>;

  void enter(const Message& message) {
    const auto key = std::pair(StringId(message.build, message.function), message.subscripts);
    auto stage = stages_.find(key);
    if (stage == stages_.end())
      stage = stages_.try_emplace(key, log_, message.function, subscripts_of(message)).first;
    stage->second.enter(current_ == &stage->second);
    current_ = &stage->second;
    current_kernel_ = key.first;
  }

  // A kernel whose start could not be marked in the source is noticed at its first use of a channel.
  StageCounter& stage_of(const Message& message) {
    const StringId function(message.build, message.function);
    if (current_ != nullptr && current_->is_running()) {
      if (function == current_kernel_) return *current_;
      const auto [known, is_new] = is_kernel_.try_emplace(function);
      if (is_new) known->second = log_.is_kernel(message.function);
      if (!known->second) return *current_;
    }
    enter({.build = message.build, .function = message.function});
    return *current_;
  }

  // Counting evaluates the channel's expression several times, so the expression must have no side effects.
  bool may_count(const Message& message) {
    const auto [known, is_new] = repeatable_.try_emplace({message.build, message.expression});
    if (!is_new) return known->second;
    known->second = can_be_repeated(message.expression);
    if (!known->second) {
      record_note(std::string("The use of ") + message.expression + " in " + message.function +
                  " is not counted, as its subscript may have side effects; put that into a variable.");
    }
    return known->second;
  }

  ChannelLog& log_ = runtime::per_process<ChannelLog>();
  std::map<std::pair<StringId, std::array<std::int64_t, 4>>, StageCounter> stages_;
  std::map<StringId, bool> is_kernel_;
  std::map<StringId, bool> repeatable_;
  StageCounter* current_ = nullptr;
  StringId current_kernel_;
};

}  // namespace

int handle_message(const void* message, const void* /*unused*/) {
  // This is never destroyed, because autorun kernels keep running while the process exits.
  static constinit thread_local ThreadCounters* counters = nullptr;
  if (runtime::disabled()) return 0;
  const platform::SavedErrorState saved;
  runtime::catch_all([&] {
    if (counters == nullptr) counters = new ThreadCounters();
    counters->handle(*static_cast<Message*>(const_cast<void*>(message)));
  });
  return 0;
}

void add_kernel_names(std::string_view names) {
  while (!names.empty()) {
    const std::string_view name = names.substr(0, names.find(';'));
    runtime::per_process<ChannelLog>().add_kernel(name);
    names.remove_prefix(std::min(name.size() + 1, names.size()));
  }
}

void record_note(const std::string& text) {
  auto& log = runtime::per_process<ChannelLog>();
  if (log.is_new_note(text)) log.add(trace::ChannelNote{}, {text});
}

}  // namespace backstall::opencl::fpga
