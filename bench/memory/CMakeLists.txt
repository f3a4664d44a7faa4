if(NOT BACKSTALL_LIBRARY)
  return()
endif()

add_executable(bench-memory memory.cpp)
target_link_libraries(bench-memory PRIVATE library_programs_diffuse library_programs_isosurface)
add_dependencies(benchmarks bench-memory backstall-diffuse backstall-isosurface)
