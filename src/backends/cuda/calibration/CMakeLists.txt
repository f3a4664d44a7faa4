add_folder(DEPENDS backends/cuda/api backends/cuda/device base calibration platform)
