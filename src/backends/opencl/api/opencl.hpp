// Includes Khronos's headers, with every version's functions declared.

#pragma once

#define CL_TARGET_OPENCL_VERSION 300
#define CL_USE_DEPRECATED_OPENCL_1_0_APIS
#define CL_USE_DEPRECATED_OPENCL_1_1_APIS
#define CL_USE_DEPRECATED_OPENCL_1_2_APIS
#define CL_USE_DEPRECATED_OPENCL_2_0_APIS
#define CL_USE_DEPRECATED_OPENCL_2_1_APIS
#define CL_USE_DEPRECATED_OPENCL_2_2_APIS
#define CL_ENABLE_BETA_EXTENSIONS
// The headers' vector types would pull in the compiler's intrinsics, which double a file's build time.
#pragma push_macro("__SSE__")
#pragma push_macro("__SSE2__")
#pragma push_macro("__MMX__")
#undef __SSE__
#undef __SSE2__
#undef __MMX__
#include <CL/cl_icd.h>
#pragma pop_macro("__MMX__")
#pragma pop_macro("__SSE2__")
#pragma pop_macro("__SSE__")

// OpenCL 3.1's one new function, which headers from before 2026 lack.
extern "C" cl_int clGetKernelSuggestedLocalWorkSize(cl_command_queue queue, cl_kernel kernel,
                                                    cl_uint dimensions, const size_t* global_offset,
                                                    const size_t* global_size, size_t* local_size);
