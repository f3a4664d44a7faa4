add_folder(DEPENDS backends/opengl/state base policies runtime)
