add_folder(DEPENDS backends/opencl/api base calibration policies)
