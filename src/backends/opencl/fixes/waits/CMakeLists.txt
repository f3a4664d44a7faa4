add_folder(DEPENDS backends/opencl/api backends/opencl/device backends/opencl/fixes backends/opencl/state
           backends/opencl/tracking policies runtime)
