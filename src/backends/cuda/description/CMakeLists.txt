add_folder(DEPENDS backends/cuda/api trace/format)
