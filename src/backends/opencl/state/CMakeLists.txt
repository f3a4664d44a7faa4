add_folder(DEPENDS backends/opencl/api backends/opencl/device backends/opencl/tracking calibration platform
           policies runtime settings)
