add_folder(DEPENDS backends/opencl/api trace/format)
