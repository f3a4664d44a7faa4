// Gives thread_local variables the storage that Windows itself keeps for each thread.
//
// GCC 12 cannot address that storage, and calls __emutls_get_address for each use of such a variable. The
// version in libgcc goes through winpthreads. It takes a lock, allocates, and frees a thread's variables
// while the program's own destructors may still call a driver on that thread. This one replaces it.

#include <windows.h>

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <memory>

// NOLINTBEGIN(readability-identifier-naming): these are the names of the C runtime and of libgcc.
extern "C" ULONG _tls_index;
extern "C" char _tls_start;

namespace backstall::platform {

// What the compiler emits for each variable.
struct ThreadLocalVariable {
  std::size_t size;
  std::size_t alignment;
  std::atomic<std::size_t> number;  // 0 until some thread first uses the variable.
  const void* initial_value;        // Null if it is all zeros.
};

namespace {

struct ThreadLocals {
  std::array<void*, 256> addresses;  // By the variables' numbers; null until this thread uses one.
  std::size_t used;
  std::array<std::byte, 4096> values;
};

// The loader gives each thread a copy of this section.
[[gnu::used, gnu::section(".tls$B")]] ThreadLocals thread_locals_template{};
std::atomic<std::size_t> thread_local_count{0};

ThreadLocals& own_thread_locals() {
  // Compilers that support such storage emit the same: the thread's block has a pointer for each module.
  std::byte** blocks = nullptr;
  asm("movq %%gs:0x58, %0" : "=r"(blocks));
  const std::uintptr_t offset = reinterpret_cast<std::uintptr_t>(&thread_locals_template) -
                                reinterpret_cast<std::uintptr_t>(&_tls_start);
  return *reinterpret_cast<ThreadLocals*>(blocks[_tls_index] + offset);
}

[[gnu::noinline]] void* create_thread_local(ThreadLocalVariable& variable) {
  std::size_t none = 0;
  if (variable.number == 0) variable.number.compare_exchange_strong(none, ++thread_local_count);
  ThreadLocals& own = own_thread_locals();
  void* address = own.values.data() + own.used;
  std::size_t room = own.values.size() - own.used;
  // The module has a fixed set of variables, which take about a quarter of the room.
  if (variable.number >= own.addresses.size() ||
      std::align(variable.alignment, variable.size, address, room) == nullptr)
    std::abort();
  own.used = own.values.size() - room + variable.size;
  if (variable.initial_value != nullptr) std::memcpy(address, variable.initial_value, variable.size);
  return own.addresses[variable.number] = address;
}

}  // namespace

extern "C" [[gnu::used]] void* __emutls_get_address(void* described) {
  auto& variable = *static_cast<ThreadLocalVariable*>(described);
  void* address = own_thread_locals().addresses[variable.number.load(std::memory_order_relaxed)];
  return address != nullptr ? address : create_thread_local(variable);
}
// NOLINTEND(readability-identifier-naming)

}  // namespace backstall::platform
