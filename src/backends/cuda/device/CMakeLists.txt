add_folder(DEPENDS backends/cuda/api calibration platform policies)
