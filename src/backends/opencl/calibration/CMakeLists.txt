add_folder(DEPENDS backends/opencl/api backends/opencl/device backends/opencl/launch base calibration platform text
           text/json)
