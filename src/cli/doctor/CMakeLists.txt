add_folder(DEPENDS text/json backends/opencl/api backends/opencl/device base calibration cli cli/launch platform report
           text)
