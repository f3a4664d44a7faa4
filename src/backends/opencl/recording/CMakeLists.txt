add_folder(DEPENDS backends/opencl/api backends/opencl/device backends/opencl/launch backends/opencl/tracking
           platform policies runtime runtime/recorder settings)
