"""Calls CUDA as PyTorch does. A test installs it under that name, by which Backstall knows the framework."""

import ctypes

cuda = ctypes.CDLL("libcuda.so.1")
context, module, kernel = ctypes.c_void_p(), ctypes.c_void_p(), ctypes.c_void_p()
cuda.cuInit(0)
cuda.cuDevicePrimaryCtxRetain(ctypes.byref(context), 0)
cuda.cuCtxSetCurrent(context)
cuda.cuModuleLoadData(ctypes.byref(module), b"\x7fELF" + b" " * 64 + b"add")
cuda.cuModuleGetFunction(ctypes.byref(kernel), module, b"add")


def grow_cache(depth):
    """Asks for too much first, and never frees what it gets. It does so that many calls further in."""
    if depth > 0:
        return grow_cache(depth - 1)
    address = ctypes.c_uint64()
    for size in (1 << 50, 1 << 20):
        cuda.cuMemAlloc_v2(ctypes.byref(address), ctypes.c_size_t(size))
    return address


def add():
    cuda.cuLaunchKernel(kernel, 1, 1, 1, 32, 1, 1, 0, None, None, None)


def item(address):
    value = ctypes.c_float()
    cuda.cuMemcpyDtoHAsync_v2(ctypes.byref(value), address, ctypes.c_size_t(4), None)
    cuda.cuStreamSynchronize(None)
    return value.value
