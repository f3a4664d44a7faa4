add_folder(DEPENDS backends/opencl/description backends/opengl/description trace/format)
