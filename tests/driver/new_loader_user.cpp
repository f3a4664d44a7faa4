// Calls every function of new_loader.cpp, and opens the plug-in that its argument names.

#include <dlfcn.h>

#include <cstdio>

extern "C" {
int clGetKernelSuggestedLocalWorkSize(void* queue, void* kernel, unsigned dimensions,
                                      const std::size_t* offset, const std::size_t* global,
                                      std::size_t* local);
int clFunctionOfTheFuture();
}

int main(int count, char** arguments) {
  const std::size_t global = 64;
  std::size_t local = 0;
  clGetKernelSuggestedLocalWorkSize(nullptr, nullptr, 1, nullptr, &global, &local);
  std::printf("suggested %zu\n", local);
  std::printf("has clSVMAlloc %d\n", dlsym(RTLD_DEFAULT, "clSVMAlloc") != nullptr ? 1 : 0);
#ifdef NEWER_THAN_BACKSTALL
  std::printf("future %d\n", clFunctionOfTheFuture());
#endif
  return count > 1 && dlopen(arguments[1], RTLD_NOW) != nullptr ? 0 : 1;
}
