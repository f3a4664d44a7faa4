add_folder(DEPENDS backends/cuda/advice backends/opencl/advice backends/opengl/advice findings/advice)
