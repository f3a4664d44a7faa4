add_folder(DEPENDS backends/opengl/api trace/format)
