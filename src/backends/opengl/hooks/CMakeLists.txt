add_folder(DEPENDS backends/opengl/egl backends/opengl/state runtime)
