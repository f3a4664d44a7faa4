# The test libcuda is in a folder of its own, which the tests put on LD_LIBRARY_PATH. Like NVIDIA's, it binds its own
# symbols, so the addresses that it hands out are its own and not a shim's.
file(GLOB driver_sources CONFIGURE_DEPENDS driver/*.cpp)
add_library(test-cuda SHARED ${driver_sources})
add_dependencies(tests test-cuda)
set_target_properties(test-cuda PROPERTIES OUTPUT_NAME cuda SOVERSION 1 LIBRARY_OUTPUT_DIRECTORY ${folder}/test-cuda)
target_compile_options(test-cuda PRIVATE -O1)
target_link_options(test-cuda PRIVATE LINKER:--no-undefined,-Bsymbolic,-z,nodelete)

add_library(cuda_scenario_support STATIC scenario.cpp)
target_include_directories(cuda_scenario_support PUBLIC .)
target_compile_options(cuda_scenario_support PUBLIC -O1 -g1)
target_link_libraries(cuda_scenario_support PUBLIC scenario_support test-cuda)

# The programs have no run path, so they also run on a real driver.
function(add_cuda_program name pattern)
  file(GLOB sources CONFIGURE_DEPENDS ${pattern})
  add_test_program(${name} ${sources})
  target_link_libraries(${name} PRIVATE cuda_scenario_support)
  set_target_properties(${name} PROPERTIES SKIP_BUILD_RPATH ON)
endfunction()

add_cuda_program(cuda-scenarios scenarios/*.cpp)
add_cuda_program(cuda-random-program random/*.cpp)
