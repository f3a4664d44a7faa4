add_folder(DEPENDS backends/opencl/api runtime runtime/recorder trace/format)
