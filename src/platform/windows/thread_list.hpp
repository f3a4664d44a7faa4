// Keeps platform::list_threads up to date. The loader calls both functions, on the thread in question.

#pragma once

namespace backstall::platform {

void add_to_thread_list() noexcept;
void remove_from_thread_list() noexcept;

}  // namespace backstall::platform
