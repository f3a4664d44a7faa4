add_folder(DEPENDS backends/cuda/api backends/cuda/state platform policies runtime  settings)
