add_folder(DEPENDS backends/opencl/launch cli model platform settings trace trace/format LIBRARIES PkgConfig::elfutils)
