add_folder(DEPENDS backends/opencl/api runtime runtime/objects trace/format)
