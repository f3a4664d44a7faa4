#include "platform/wait_on_address.hpp"

#include <linux/futex.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <climits>
#include <ctime>

#include "platform/caller_state.hpp"

namespace backstall::platform {

void sleep_on(const std::atomic<std::uint32_t>& word, std::uint32_t value, Nanos limit) {
  const SavedErrorState saved;
  const timespec time{limit / kSecond, limit % kSecond};
  syscall(SYS_futex, &word, FUTEX_WAIT_PRIVATE, value, &time, nullptr, 0);
}

void wake_all(const std::atomic<std::uint32_t>& word) {
  syscall(SYS_futex, &word, FUTEX_WAKE_PRIVATE, INT_MAX, nullptr, nullptr, 0);
}

}  // namespace backstall::platform
