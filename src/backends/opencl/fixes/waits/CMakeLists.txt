add_folder(DEPENDS backends/opencl/api backends/opencl/device backends/opencl/state platform
           policies runtime)
