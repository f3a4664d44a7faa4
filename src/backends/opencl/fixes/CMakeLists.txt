add_folder(DEPENDS backends/opencl/fixes/pool backends/opencl/fixes/releases backends/opencl/fixes/transfers backends/opencl/fixes/waits
           backends/opencl/api backends/opencl/gl_sharing backends/opencl/state backends/opencl/tracking runtime/objects settings)
add_subfolders()
