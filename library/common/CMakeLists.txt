add_folder(DEPENDS backends/opencl/api backends/opencl/device platform)
target_include_directories(${folder_target} PUBLIC ${PROJECT_SOURCE_DIR}/library/include)
