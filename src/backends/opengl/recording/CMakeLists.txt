add_folder(DEPENDS backends/opengl/state runtime/recorder)
