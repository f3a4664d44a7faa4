#include "entry.hpp"

#include <pthread.h>

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <map>
#include <sstream>

namespace test_cuda {
namespace {

using Numbers = std::map<std::string, long long>;

// Nothing here is ever destroyed, because programs call the driver from their exit handlers.
Numbers& counters() {
  static auto& all = *new Numbers;
  return all;
}

std::map<std::string, const Export*>& exports() {
  static auto& all = *new std::map<std::string, const Export*>;
  return all;
}

Numbers read_settings() {
  Numbers all{{"devices", 1},
              {"version", 13000},
              {"memory_mb", 4096},
              {"pinned_limit_mb", 4096},
              {"pageable_mb_per_s", 500},
              {"pinned_mb_per_s", 20'000},
              {"device_mb_per_s", 200'000},
              {"staging_kb", 64},
              {"queue_depth", 1024},
              {"spin", 1}};
  const char* text = std::getenv("TEST_CUDA");
  std::istringstream stream(text != nullptr ? text : "");
  for (std::string name, value; std::getline(stream, name, '=') && std::getline(stream, value, ',');)
    all[name] = std::stoll(value);
  return all;
}

std::atomic<bool> is_initialised = false;
std::atomic<bool> is_forked_child = false;
thread_local CUresult present_status = CUDA_SUCCESS;
thread_local bool is_present_call_per_thread = false;

bool works_before_init(const std::string& name) {
  return name == "cuInit" || name == "cuDriverGetVersion" || name.starts_with("cuGet");
}

// The version of CUDA from which cuGetProcAddress gives this export in place of an older one.
int first_version_of(const std::string& name) {
  static const auto& versions = *new std::map<std::string, int>{{"cuStreamBeginCapture_v2", 10010},
                                                                {"cuDevicePrimaryCtxRelease_v2", 11000},
                                                                {"cuDevicePrimaryCtxReset_v2", 11000},
                                                                {"cuGraphInstantiate_v2", 11000},
                                                                {"cuMemAllocAsync", 11020},
                                                                {"cuCtxCreate_v3", 11040},
                                                                {"cuStreamWaitValue32_v2", 11070},
                                                                {"cuStreamWriteValue32_v2", 11070},
                                                                {"cuGetProcAddress_v2", 12000},
                                                                {"cuMemPrefetchAsync_v2", 12020},
                                                                {"cuCtxCreate_v4", 12050},
                                                                {"cuEventElapsedTime_v2", 12080},
                                                                {"cuMemcpyBatchAsync", 12080},
                                                                {"cuMemcpyBatchAsync_v2", 13000},
                                                                {"cuCtxSynchronize_v2", 13000}};
  const auto found = versions.find(name);
  return found != versions.end() ? found->second : 0;
}

[[gnu::destructor]] void write_log() {
  const char* path = std::getenv("TEST_CUDA_LOG");
  if (path == nullptr || !is_initialised || is_forked_child) return;
  const std::lock_guard lock(driver_lock());
  std::string line = std::string(R"({"program": ")") + program_invocation_short_name + '"';
  for (const auto& [name, value] : counters()) {
    if (value != 0) line += ", \"" + name + "\": " + std::to_string(value);
  }
  if (std::FILE* file = std::fopen(path, "a")) {
    std::fprintf(file, "%s}\n", line.c_str());
    std::fclose(file);
  }
}

}  // namespace

Export::Export(const char* export_name, void (*body)(), void (*export_address)()) noexcept
    : name(export_name),
      address(export_address),
      body_(body),
      is_per_thread_(name.ends_with("_ptsz") || name.ends_with("_ptds")),
      calls_(counter(name)),
      failure_(setting("fail_" + name)),
      delay_us_(setting("delay_us_" + name)) {
  exports()[name] = this;
}

CUresult Export::call(const Words& words) {
  if (is_forked_child && (name == "cuInit" || (!works_before_init(name) && setting("lax_after_fork") == 0)))
    return CUDA_ERROR_NOT_INITIALIZED;
  const int saved_errno = errno;
  std::unique_lock lock(driver_lock(), std::defer_lock);
  // The parent's other threads may have held the lock.
  if (!is_forked_child) lock.lock();
  ++calls_;
  present_status = CUDA_SUCCESS;
  is_present_call_per_thread = is_per_thread_;
  try {
    require(is_initialised || works_before_init(name), CUDA_ERROR_NOT_INITIALIZED);
    if (delay_us_ > 0) spin_for(delay_us_ * 1000);
    require(failure_ == 0, static_cast<CUresult>(failure_));
    const auto [a, b, c, d, e, f, g, h, i, j, k, l] = words;
    using Body = void(Word, Word, Word, Word, Word, Word, Word, Word, Word, Word, Word, Word);
    reinterpret_cast<Body*>(body_)(a, b, c, d, e, f, g, h, i, j, k, l);
  } catch (const Failure& failure) {
    present_status = failure.status;
  }
  errno = saved_errno;
  return present_status;
}

void answer_not_ready() { present_status = CUDA_ERROR_NOT_READY; }
bool is_per_thread_call() { return is_present_call_per_thread; }

std::mutex& driver_lock() {
  static auto& lock = *new std::mutex;
  return lock;
}

long long& setting(const std::string& name) {
  static auto& all = *new Numbers(read_settings());
  return all[name];
}

long long& counter(const std::string& name) { return counters()[name]; }

void count_live(const std::string& what, long long change) {
  long long& peak = counter("peak " + what);
  peak = std::max(peak, counter("live " + what) += change);
}

std::int64_t now_ns() { return std::chrono::steady_clock::now().time_since_epoch().count(); }

void spin_for(std::int64_t ns) {
  const Unlocked unlocked;
  for (const std::int64_t end = now_ns() + ns; now_ns() < end;) {
  }
}

API(cuInit, unsigned flags) {
  require(flags == 0);
  require(setting("devices") > 0, CUDA_ERROR_NO_DEVICE);
  if (!is_initialised.exchange(true)) pthread_atfork(nullptr, nullptr, [] { is_forked_child = true; });
}

API(cuDriverGetVersion, int* version) { out(version) = static_cast<int>(setting("version")); }

API(cuGetErrorName, CUresult status, const char** name) {
  static auto& names = *new std::map<CUresult, std::string>{{CUDA_SUCCESS, "CUDA_SUCCESS"}};
  out(name) = names.try_emplace(status, "CUDA_ERROR_" + std::to_string(status)).first->second.c_str();
}
EXPORT_AS(cuGetErrorString, body_cuGetErrorName)

// As with the real driver, a function that is not found is no error for this form.
API(cuGetProcAddress_v2, const char* symbol, void** function, int version, std::uint64_t flags, int* result) {
  constexpr std::uint64_t kPerThreadDefaultStream = 2;
  enum { kFound, kNoSuchSymbol, kVersionTooLow };
  require(symbol != nullptr && version <= setting("version") && flags <= kPerThreadDefaultStream);
  out(function) = nullptr;
  int outcome = kNoSuchSymbol;
  for (const char* suffix : {"", "_v2", "_v3", "_v4"}) {
    const std::string name = std::string(symbol) + suffix;
    if (!exports().contains(name) || std::strstr(symbol, "_v") != nullptr) continue;
    if (first_version_of(name) > version) {
      if (outcome != kFound) outcome = kVersionTooLow;
      continue;
    }
    outcome = kFound;
    for (const char* form : {"", "_ptsz", "_ptds"}) {
      const auto found = exports().find(name + form);
      if (found != exports().end() && (*form == '\0' || flags == kPerThreadDefaultStream))
        *function = reinterpret_cast<void*>(found->second->address);
    }
  }
  if (result != nullptr) *result = outcome;
}

API(cuGetProcAddress, const char* symbol, void** function, int version, std::uint64_t flags) {
  body_cuGetProcAddress_v2(symbol, function, version, flags, nullptr);
  require(*function != nullptr, CUDA_ERROR_NOT_FOUND);
}

// The table has its size, and then a function of the API, which a caller may compare with other addresses.
API(cuGetExportTable, const void** table, const void* id) {
  static const Word kTable[] = {2 * sizeof(Word), reinterpret_cast<Word>(enter_cuInit)};
  require(id != nullptr);
  out(table) = kTable;
}

}  // namespace test_cuda

extern "C" [[gnu::visibility("default")]] void test_cuda_set(const char* name, long long value) {
  const std::lock_guard lock(test_cuda::driver_lock());
  test_cuda::setting(name) = value;
}

extern "C" [[gnu::visibility("default")]] long long test_cuda_count(const char* name) {
  const std::lock_guard lock(test_cuda::driver_lock());
  return test_cuda::counter(name);
}
