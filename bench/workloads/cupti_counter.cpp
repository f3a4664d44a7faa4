// Counts a process's kernels and host transfers with CUPTI, as a check on Backstall's own counts.
//
// The driver loads this library if CUDA_INJECTION64_PATH names it. At exit it appends to the file that
// CUPTI_COUNTS names: a line "kernel COUNT NAME" for each kernel, and a line "transferred BYTES".

#include <cupti.h>

#include <cstdint>
#include <cstdlib>
#include <fstream>
#include <map>
#include <mutex>
#include <string>

namespace {

struct Counts {
  std::mutex mutex;
  std::map<std::string, std::uint64_t> launches;
  std::uint64_t transferred_bytes = 0;
};

// It is never destroyed, as CUPTI's thread may deliver records during exit.
Counts& counts = *new Counts;

void CUPTIAPI give_buffer(std::uint8_t** buffer, std::size_t* size, std::size_t* max_records) {
  *size = 4 << 20;
  *buffer = static_cast<std::uint8_t*>(std::calloc(*size, 1));
  *max_records = 0;
}

void CUPTIAPI count_buffer(CUcontext, std::uint32_t, std::uint8_t* buffer, std::size_t, std::size_t used) {
  const std::lock_guard<std::mutex> lock(counts.mutex);
  CUpti_Activity* record = nullptr;
  while (cuptiActivityGetNextRecord(buffer, used, &record) == CUPTI_SUCCESS) {
    if (record->kind == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL) {
      const char* name = reinterpret_cast<CUpti_ActivityKernel9*>(record)->name;
      ++counts.launches[name != nullptr ? name : "unnamed"];
    } else if (record->kind == CUPTI_ACTIVITY_KIND_MEMCPY) {
      const auto& copy = *reinterpret_cast<CUpti_ActivityMemcpy5*>(record);
      if (copy.copyKind == CUPTI_ACTIVITY_MEMCPY_KIND_HTOD ||
          copy.copyKind == CUPTI_ACTIVITY_MEMCPY_KIND_DTOH)
        counts.transferred_bytes += copy.bytes;
    }
  }
  std::free(buffer);
}

void write_counts() {
  cuptiActivityFlushAll(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED);
  const std::lock_guard<std::mutex> lock(counts.mutex);
  std::ofstream file(std::getenv("CUPTI_COUNTS"), std::ios::app);
  for (const auto& [name, count] : counts.launches) file << "kernel " << count << ' ' << name << '\n';
  file << "transferred " << counts.transferred_bytes << '\n';
}

}  // namespace

extern "C" int InitializeInjection() {
  return std::getenv("CUPTI_COUNTS") != nullptr &&
         cuptiActivityRegisterCallbacks(give_buffer, count_buffer) == CUPTI_SUCCESS &&
         cuptiActivityEnable(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL) == CUPTI_SUCCESS &&
         cuptiActivityEnable(CUPTI_ACTIVITY_KIND_MEMCPY) == CUPTI_SUCCESS && std::atexit(write_counts) == 0;
}
