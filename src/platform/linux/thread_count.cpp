#include "platform/linux/thread_count.hpp"

#include <sys/single_threaded.h>

#include "platform/library.hpp"

namespace backstall::platform {
namespace {

// The count that glibc keeps for debuggers. It is looked up when this code is loaded, because a later dlsym
// would clear the program's dlerror.
const auto* const kGlibcThreadCount =
    static_cast<const unsigned*>(Library::already_loaded("libc.so.6").symbol("__nptl_nthreads"));

bool has_thread_count(unsigned count) {
  return kGlibcThreadCount != nullptr && __atomic_load_n(kGlibcThreadCount, __ATOMIC_ACQUIRE) == count;
}

}  // namespace

bool is_only_thread() { return __libc_single_threaded != 0 || has_thread_count(1); }
bool last_thread_has_ended() { return has_thread_count(0); }

}  // namespace backstall::platform
