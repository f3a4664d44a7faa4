add_folder(DEPENDS backends/opencl/api backends/opencl/device backends/opencl/state backends/opencl/tracking
           backends/opengl/state platform policies runtime)
