add_folder(DEPENDS backends/opencl/api backends/opengl/api base calibration plan text trace trace/format
           LIBRARIES fmt::fmt)
