add_folder(DEPENDS backends/cuda/api backends/cuda/device backends/cuda/state calibration platform policies runtime
           settings)
