add_folder(DEPENDS backends/opencl/api base policies)
