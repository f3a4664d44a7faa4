// A program cannot foresee the value of its next handle, so Windows needs no helper thread.

#include "platform/file_helper.hpp"

#include <atomic>

namespace backstall::platform {

// The file is never closed, as that would give up its locks.
std::error_code with_long_lived_file(const std::function<File(std::error_code&)>& open,
                                     const std::function<std::error_code(const File&)>& work) {
  static constinit std::atomic<const File*> held = nullptr;
  if (held == nullptr) {
    std::error_code error;
    File file = open(error);
    if (!file) return error;
    const File* none = nullptr;
    const File* opened = new File(std::move(file));
    if (!held.compare_exchange_strong(none, opened)) delete opened;
  }
  return work(*held);
}

void start_file_helper(void (* /*on_start*/)()) {}
void stop_file_helper() {}

}  // namespace backstall::platform
