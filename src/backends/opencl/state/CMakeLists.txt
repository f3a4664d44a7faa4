add_folder(DEPENDS backends/opencl/api backends/opencl/device base calibration platform
           policies runtime runtime/objects trace/format)
