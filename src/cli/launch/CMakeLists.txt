add_folder(DEPENDS backends/opencl/launch backends/opencl/launch/prepare backends/opengl/launch/prepare backends/registry model platform
           platform/binaries settings trace trace/format)
