add_folder(DEPENDS backends/opencl/api backends/opencl/device backends/opencl/state policies
           runtime runtime/objects)
