# Only the launcher links this, as it reads the files of programs and libraries.
add_folder(DEPENDS backends/opencl/launch platform platform/binaries settings LIBRARIES fmt::fmt)
