#include "platform/windows/pe_image.hpp"

#include <atomic>

namespace backstall::platform {

namespace {

// Two threads that write to one page at once would restore each other's protection.
SRWLOCK page_protection_lock = SRWLOCK_INIT;

}  // namespace

template <class Word>
bool write_protected(Word& word, Word value) {
  constexpr DWORD kExecutable =
      PAGE_EXECUTE | PAGE_EXECUTE_READ | PAGE_EXECUTE_READWRITE | PAGE_EXECUTE_WRITECOPY;
  void* address = static_cast<void*>(&word);
  AcquireSRWLockExclusive(&page_protection_lock);
  MEMORY_BASIC_INFORMATION page{};
  DWORD before = 0;
  // Another thread may be running code on the same page.
  const bool is_writable =
      VirtualQuery(address, &page, sizeof page) != 0 &&
      VirtualProtect(address, 1, (page.Protect & kExecutable) != 0 ? PAGE_EXECUTE_READWRITE : PAGE_READWRITE,
                     &before) != 0;
  if (is_writable) {
    std::atomic_ref(word).store(value, std::memory_order_release);
    VirtualProtect(address, 1, before, &before);
  }
  ReleaseSRWLockExclusive(&page_protection_lock);
  return is_writable;
}

template bool write_protected(void*& word, void* value);
template bool write_protected(DWORD& word, DWORD value);

}  // namespace backstall::platform
