include_directories(${system})
add_executable(bench-load load.cpp)
target_link_libraries(bench-load PRIVATE example_support)
add_custom_target(benchmarks DEPENDS bench-load)

if(LINUX)
  add_subfolders()
endif()
