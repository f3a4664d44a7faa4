// A Linux library that the tests preload into Wine. PoCL and llvmpipe bring LLVM, which would replace the
// signal handlers by which Wine ends and suspends threads, and raises exceptions. A program that ends while
// it has other threads then dies of SIGQUIT, with or without Backstall.

#include <dlfcn.h>

#include <csignal>
#include <cstring>

extern "C" int sigaction(int number, const struct sigaction* action, struct sigaction* previous) noexcept {
  const auto real = reinterpret_cast<decltype(&sigaction)>(dlsym(RTLD_NEXT, "sigaction"));
  Dl_info caller{};
  const bool is_from_llvm = dladdr(__builtin_return_address(0), &caller) != 0 &&
                            std::strstr(caller.dli_fname, "libLLVM") != nullptr;
  return real(number, is_from_llvm ? nullptr : action, previous);
}
