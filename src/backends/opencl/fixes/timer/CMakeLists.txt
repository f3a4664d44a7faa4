add_folder(DEPENDS backends/opencl/api backends/opencl/state platform policies runtime)
