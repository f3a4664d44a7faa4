// File access from inside the program that the program cannot notice.
//
// On some systems, a file that Backstall opens takes the handle that a thread of the program was about to
// get. There, a helper thread with handles of its own does the file work. Other systems need no helper.

#pragma once

#include <functional>
#include <system_error>

#include "platform/file.hpp"

namespace backstall::platform {

// Runs `work` on the file that `open` returns, and returns the error of whichever failed. While the helper
// runs, the file stays open between calls, as the program may later lose the right or the means to open it.
// A process can use this for one file only. Neither function may take a lock or call a driver.
std::error_code with_long_lived_file(const std::function<File(std::error_code&)>& open,
                                     const std::function<std::error_code(const File&)>& work);

// Starts one helper thread, which runs `on_start` and then does all file work until it is stopped. Without
// it, each operation may need a thread of its own. Two threads must not call this at once. Throws
// std::system_error if the system refuses the thread.
void start_file_helper(void (*on_start)());
void stop_file_helper();

}  // namespace backstall::platform
