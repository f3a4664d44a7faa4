add_folder(DEPENDS backends/opengl/api runtime)
