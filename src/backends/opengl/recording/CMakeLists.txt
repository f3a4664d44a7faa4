add_folder(DEPENDS backends/opencl/recording backends/opengl/state runtime/recorder)
