add_folder(DEPENDS backends/cuda/launch backends/nvtx/launch backends/opencl/launch backends/opencl/launch/prepare
           backends/opengl/launch/prepare backends/registry calibration model platform platform/binaries settings text trace trace/format)
