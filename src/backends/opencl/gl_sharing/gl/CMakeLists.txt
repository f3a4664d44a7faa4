add_folder(DEPENDS backends/opencl/gl_sharing/cl backends/opencl/api backends/opengl/egl platform policies runtime)
