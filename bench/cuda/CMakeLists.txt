add_executable(bench-cuda load.cpp)
target_include_directories(bench-cuda PRIVATE .. ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(bench-cuda PRIVATE backends_cuda_calibration)
add_dependencies(benchmarks bench-cuda)
