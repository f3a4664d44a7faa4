add_folder(DEPENDS backends/opencl/description backends/opengl/description trace/format)
add_subfolders()
