add_folder(DEPENDS backends/opencl/gl_sharing/cl backends/opencl/gl_sharing/gl backends/opencl/api platform runtime)
