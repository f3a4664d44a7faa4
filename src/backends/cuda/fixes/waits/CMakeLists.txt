add_folder(DEPENDS backends/cuda/api backends/cuda/device backends/cuda/state platform policies runtime settings)
