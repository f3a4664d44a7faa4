add_folder(DEPENDS backends/opencl/gl_sharing/cl backends/opencl/gl_sharing/gl backends/opencl/gl_sharing/vulkan
           backends/opencl/api backends/opencl/device platform policies runtime runtime/objects)
add_subfolders()
