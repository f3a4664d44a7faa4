add_folder(DEPENDS backends/opengl/state policies runtime settings)
