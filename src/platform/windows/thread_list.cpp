// Windows lists threads only for the whole system, which takes milliseconds. So the list is kept from the
// loader's notices, and read from the system only after a module was loaded. A new driver's threads are then
// in it even before they have begun to run.

#include "platform/windows/thread_list.hpp"

#include <windows.h>
// It needs windows.h.
#include <tlhelp32.h>

#include <mutex>
#include <new>
#include <vector>

#include "platform/caller_state.hpp"
#include "platform/modules.hpp"
#include "platform/thread_usage.hpp"
#include "platform/windows/handle.hpp"

namespace backstall::platform {
namespace {

struct ThreadList {
  std::mutex mutex;
  std::vector<ThreadId> threads;
  std::uint64_t read_at_loads = 0;  // 0 if the list must be read from the system.
};

ThreadList& thread_list() {
  // It is never destroyed, as threads start and end while the process exits.
  static auto* const kList = new ThreadList;
  return *kList;
}

std::vector<ThreadId> threads_from_system() {
  std::vector<ThreadId> threads;
  const Handle snapshot(CreateToolhelp32Snapshot(TH32CS_SNAPTHREAD, 0));
  THREADENTRY32 entry{.dwSize = sizeof entry};
  for (BOOL found = Thread32First(snapshot.get(), &entry); found != 0;
       found = Thread32Next(snapshot.get(), &entry)) {
    if (entry.th32OwnerProcessID == GetCurrentProcessId()) threads.push_back(entry.th32ThreadID);
  }
  return threads;
}

}  // namespace

void add_to_thread_list() noexcept {
  const SavedErrorState saved;
  ThreadList& list = thread_list();
  const std::lock_guard lock(list.mutex);
  if (list.read_at_loads == 0) return;
  std::erase(list.threads, current_thread());
  try {
    list.threads.push_back(current_thread());
  } catch (const std::bad_alloc&) {
    list.read_at_loads = 0;
  }
}

void remove_from_thread_list() noexcept {
  ThreadList& list = thread_list();
  const std::lock_guard lock(list.mutex);
  std::erase(list.threads, current_thread());
}

std::vector<ThreadId> list_threads() {
  const std::uint64_t loads = module_changes().loads;
  ThreadList& list = thread_list();
  const std::lock_guard lock(list.mutex);
  if (list.read_at_loads != loads) {
    list.threads = threads_from_system();
    list.read_at_loads = list.threads.empty() ? 0 : loads;
  }
  return list.threads;
}

}  // namespace backstall::platform
