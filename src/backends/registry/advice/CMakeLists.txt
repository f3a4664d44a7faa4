add_folder(DEPENDS backends/opencl/advice backends/opengl/advice findings/advice)
