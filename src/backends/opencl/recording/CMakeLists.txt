add_folder(DEPENDS backends/opencl/api backends/opencl/device backends/opencl/launch backends/opencl/objects
           backends/opencl/tracking platform policies runtime runtime/objects runtime/recorder settings)
