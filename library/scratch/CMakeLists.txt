add_folder(DEPENDS backends/opencl/api library/common policies)
