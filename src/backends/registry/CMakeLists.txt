add_folder(DEPENDS backends/cuda/description backends/opencl/description backends/opengl/description trace/format)
add_subfolders()
