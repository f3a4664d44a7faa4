"""A few OpenCL calls through ctypes. The tests install it as a package, whose frames are not the user's."""

import os
from ctypes import CDLL, byref, c_size_t, c_uint64, c_void_p, create_string_buffer

cl = CDLL("OpenCL.dll" if os.name == "nt" else "libOpenCL.so.1")
for maker in (cl.clCreateContext, cl.clCreateCommandQueue, cl.clCreateBuffer):
    maker.restype = c_void_p
platform, device = c_void_p(), c_void_p()
cl.clGetPlatformIDs(1, byref(platform), None)
cl.clGetDeviceIDs(platform, c_uint64(0xFFFFFFFF), 1, byref(device), None)
context = c_void_p(cl.clCreateContext(None, 1, byref(device), None, None, None))
queue = c_void_p(cl.clCreateCommandQueue(context, device, c_uint64(0), None))
buffer = c_void_p(cl.clCreateBuffer(context, c_uint64(0), c_size_t(4096), None, None))


def read(size):
    host = create_string_buffer(size)
    assert cl.clEnqueueReadBuffer(queue, buffer, 1, c_size_t(0), c_size_t(size), host, 0, None, None) == 0


def finish():
    cl.clFinish(queue)
