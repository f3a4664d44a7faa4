// Declares the driver's functions for the scenarios: all that Backstall knows, and a few more.

#pragma once

#include "backends/cuda/api/cuda.hpp"

// NOLINTBEGIN(readability-identifier-naming)
extern "C" {

#define FUNCTION(name, operation, ...) CUresult name(__VA_ARGS__);
#define PER_THREAD(name) decltype(name) name##_ptsz;
#define CALLED(name, ...) CUresult name(__VA_ARGS__);
#include "backends/cuda/api/functions.def"

CUresult cuGetProcAddress(const char*, void**, int, std::uint64_t);
CUresult cuGetProcAddress_v2(const char*, void**, int, std::uint64_t, int*);
CUresult cuGetExportTable(const void**, const void*);
CUresult cuCtxGetId(CUcontext, unsigned long long*);
CUresult cuDeviceGetDefaultMemPool(CUmemoryPool*, CUdevice);
CUresult cuGraphCreate(CUgraph*, unsigned);
CUresult cuGraphAddKernelNode_v2(CUgraphNode*, CUgraph, const CUgraphNode*, std::size_t,
                                 const CUDA_KERNEL_NODE_PARAMS*);
CUresult cuGraphAddMemcpyNode(CUgraphNode*, CUgraph, const CUgraphNode*, std::size_t, const CUDA_MEMCPY3D*,
                              CUcontext);
CUresult cuGraphAddMemsetNode(CUgraphNode*, CUgraph, const CUgraphNode*, std::size_t,
                              const CUDA_MEMSET_NODE_PARAMS*, CUcontext);
CUresult cuGraphAddEmptyNode(CUgraphNode*, CUgraph, const CUgraphNode*, std::size_t);
CUresult cuGraphAddChildGraphNode(CUgraphNode*, CUgraph, const CUgraphNode*, std::size_t, CUgraph);

// Only the test driver has this, and Backstall does not know it. It enqueues work that takes `ns` and then
// fills the range.
[[gnu::weak]] CUresult cuFutureFill(CUdeviceptr, unsigned char value, std::size_t size, std::int64_t ns,
                                    CUstream);
}
// NOLINTEND(readability-identifier-naming)
