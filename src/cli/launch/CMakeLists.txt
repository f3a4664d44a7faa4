add_folder(DEPENDS backends/opencl/launch backends/opencl/launch/prepare backends/opengl/launch/prepare model platform
           platform/binaries settings trace trace/format)
