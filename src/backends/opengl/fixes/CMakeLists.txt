add_folder(DEPENDS backends/opencl/fixes/waits backends/opengl/state policies runtime)
