// Declares the driver's exports, for the tests and benchmarks that link against it.

#pragma once

#include "backends/cuda/api/cuda.hpp"

#pragma GCC visibility push(default)
extern "C" {
#define FUNCTION(name, operation, ...) CUresult name(__VA_ARGS__);
#define PER_THREAD(name) decltype(name) name##_ptsz;
#define CALLED(name, ...) CUresult name(__VA_ARGS__);
#include "backends/cuda/api/functions.def"

// The arguments are the name, the result, the version of CUDA and the flags; then why there is no result.
CUresult cuGetProcAddress(const char*, void**, int, std::uint64_t);
CUresult cuGetProcAddress_v2(const char*, void**, int, std::uint64_t, int*);
}
#pragma GCC visibility pop
