add_folder(DEPENDS backends/opencl/fixes/pool backends/opencl/fixes/releases backends/opencl/fixes/transfers
           backends/opencl/fixes/timer backends/opencl/fixes/waits backends/opencl/api backends/opencl/gl_sharing backends/opencl/launch
           backends/opencl/state backends/opencl/tracking calibration runtime runtime/objects settings)
add_subfolders()
