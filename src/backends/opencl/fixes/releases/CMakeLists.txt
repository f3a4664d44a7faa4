add_folder(DEPENDS backends/opencl/fixes backends/opencl/state runtime)
