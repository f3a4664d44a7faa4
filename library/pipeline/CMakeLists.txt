add_folder(DEPENDS backends/opencl/api backends/opencl/device base library/common library/plan platform policies)
