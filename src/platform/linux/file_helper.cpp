#include "platform/file_helper.hpp"

#include "platform/linux/private_descriptors.hpp"

namespace backstall::platform {

std::error_code with_long_lived_file(const std::function<File(std::error_code&)>& open,
                                     const std::function<std::error_code(const File&)>& work) {
  std::error_code error;
  with_private_descriptors([&] {
    // This needs no destructor, as a helper's descriptor table ends with its thread.
    static constinit thread_local File::NativeHandle held = File::NativeHandle::kNone;
    File file = held != File::NativeHandle::kNone ? File(held) : open(error);
    if (file) error = work(file);
    if (has_private_descriptors()) held = file.release();
  });
  return error;
}

void start_file_helper(void (*on_start)()) { start_long_lived_helper(on_start); }
void stop_file_helper() { stop_long_lived_helper(); }

}  // namespace backstall::platform
