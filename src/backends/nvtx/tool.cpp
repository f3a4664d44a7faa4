#include "backends/nvtx/tool.hpp"

#include <algorithm>
#include <cstring>
#include <cwchar>
#include <filesystem>
#include <mutex>
#include <unordered_map>
#include <unordered_set>

#include "runtime/recorder/ranges.hpp"

namespace backstall::nvtx {
namespace {

using runtime::OpenRange;
using runtime::ThreadLog;

constexpr std::size_t kMaxNameLength = 255;

// A domain's handle and a registered string's are both the address of the name in here. The names are never
// freed, so a forked child can still use its parent's handles.
struct Names {
  std::mutex mutex;
  std::unordered_set<std::string> all;
};

struct StartedRanges {
  std::mutex mutex;
  std::unordered_map<std::uint64_t, OpenRange> by_id;
};

std::string_view name_in(const char* text) {
  return text != nullptr ? std::string_view(text, strnlen(text, kMaxNameLength)) : "";
}

std::string name_in(const wchar_t* text) {
  std::u32string letters(text, text + (text != nullptr ? wcsnlen(text, kMaxNameLength) : 0));
  // Where wchar_t has 16 bits, two surrogates stand for one letter.
  for (std::size_t i = 0; sizeof(wchar_t) == 2 && i + 1 < letters.size(); ++i) {
    if (letters[i] >> 10 == 0xd800 >> 10 && letters[i + 1] >> 10 == 0xdc00 >> 10)
      letters.replace(i, 2, 1, 0x10000 + ((letters[i] & 0x3ff) << 10 | (letters[i + 1] & 0x3ff)));
  }
  std::ranges::replace_if(
      letters, [](char32_t letter) { return letter > 0x10ffff || (letter >= 0xd800 && letter <= 0xdfff); },
      U'\ufffd');
  return std::filesystem::path(letters).string();
}

std::string name_in(const EventAttributes* event) {
  if (event == nullptr || event->size < sizeof(EventAttributes) || event->message == nullptr) return {};
  switch (event->message_type) {
    case EventAttributes::kNarrow: return std::string(name_in(static_cast<const char*>(event->message)));
    case EventAttributes::kWide: return name_in(static_cast<const wchar_t*>(event->message));
    case EventAttributes::kRegistered: return *static_cast<const std::string*>(event->message);
    default: return {};
  }
}

template <class Work>
void while_recording(Work&& work) {
  if (ThreadLog* log = ThreadLog::current()) runtime::catch_all([&] { work(*log); });
}

template <class Text>
const std::string* handle_for(const Text* text) {
  const std::string* handle = nullptr;
  runtime::catch_all([&] {
    auto& names = runtime::per_process<Names>();
    const std::lock_guard lock(names.mutex);
    handle = &*names.all.emplace(name_in(text)).first;
  });
  return handle;
}

template <class Text>
const std::string* register_string(const void* /*domain*/, const Text* text) {
  return handle_for(text);
}

// Each domain has a stack of its own on each thread.
template <class Name>
int push_in(const void* domain, const Name* name) {
  while_recording([&](ThreadLog& log) { runtime::push_range(log, log.range_stacks[domain], name_in(name)); });
  return kDepthNotTracked;
}

int pop_in(const void* domain) {
  while_recording([&](ThreadLog& log) { runtime::pop_range(log, log.range_stacks[domain]); });
  return kDepthNotTracked;
}

template <class Name>
std::uint64_t start_in(const void* /*domain*/, const Name* name) {
  std::uint64_t id = 0;
  while_recording([&](ThreadLog& log) {
    auto& started = runtime::per_process<StartedRanges>();
    const std::lock_guard lock(started.mutex);
    if (started.by_id.size() == runtime::kMaxOpenRanges) return;
    OpenRange range = runtime::begin_range(log, name_in(name), runtime::RangeScope::kProcess);
    id = range.record.id;
    started.by_id[id] = std::move(range);
  });
  return id;
}

void end_in(const void* /*domain*/, std::uint64_t id) {
  while_recording([&](ThreadLog& log) {
    auto& started = runtime::per_process<StartedRanges>();
    const std::lock_guard lock(started.mutex);
    if (auto range = started.by_id.extract(id)) runtime::end_range(log, range.mapped());
  });
}

// Turns a function of a domain into the one for the default domain.
template <auto kFunction, class... Arguments>
auto in_default_domain(Arguments... arguments) {
  return kFunction(nullptr, arguments...);
}

// NVTX turns the functions that are not set here into ones that do nothing.
class FunctionSlots {
 public:
  FunctionSlots(const CallbackTable& callbacks, Module module) {
    if (callbacks.get_module_functions(module, &slots_, &highest_) == 0) slots_ = nullptr;
  }

  template <class Function>
  void set(unsigned id, Function* function) const {
    if (slots_ != nullptr && id <= highest_ && slots_[id] != nullptr)
      *slots_[id] = reinterpret_cast<void (*)()>(function);
  }

 private:
  Slot* slots_ = nullptr;
  unsigned highest_ = 0;
};

}  // namespace

bool attach_tool(GetExportTable get_export_table) noexcept {
  const auto* callbacks = static_cast<const CallbackTable*>(get_export_table(CallbackTable::kId));
  if (callbacks == nullptr || callbacks->size < sizeof(CallbackTable)) return false;
  const FunctionSlots core(*callbacks, kCore);
  core.set(kRangeStartEx, &in_default_domain<start_in<EventAttributes>, const EventAttributes*>);
  core.set(kRangeStartA, &in_default_domain<start_in<char>, const char*>);
  core.set(kRangeStartW, &in_default_domain<start_in<wchar_t>, const wchar_t*>);
  core.set(kRangeEnd, &in_default_domain<end_in, std::uint64_t>);
  core.set(kRangePushEx, &in_default_domain<push_in<EventAttributes>, const EventAttributes*>);
  core.set(kRangePushA, &in_default_domain<push_in<char>, const char*>);
  core.set(kRangePushW, &in_default_domain<push_in<wchar_t>, const wchar_t*>);
  core.set(
      kRangePop, +[] { return pop_in(nullptr); });
  const FunctionSlots domains(*callbacks, kDomains);
  domains.set(kDomainRangeStartEx, &start_in<EventAttributes>);
  domains.set(kDomainRangeEnd, &end_in);
  domains.set(kDomainRangePushEx, &push_in<EventAttributes>);
  domains.set(kDomainRangePop, &pop_in);
  domains.set(kDomainRegisterStringA, &register_string<char>);
  domains.set(kDomainRegisterStringW, &register_string<wchar_t>);
  domains.set(kDomainCreateA, &handle_for<char>);
  domains.set(kDomainCreateW, &handle_for<wchar_t>);
  return true;
}

}  // namespace backstall::nvtx
