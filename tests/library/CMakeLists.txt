if(NOT BACKSTALL_LIBRARY)
  return()
endif()

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_test_program(library-tests ${sources})
target_link_libraries(library-tests PRIVATE library_pipeline library_scratch library_programs_diffuse
                      library_programs_isosurface GTest::gtest_main)
add_dependencies(tests backstall-diffuse backstall-isosurface)

# In one process, as each would build the kernels again.
add_test(NAME library COMMAND Python3::Interpreter ${PROJECT_SOURCE_DIR}/tests/isolated.py $<TARGET_FILE:library-tests>)
set_tests_properties(library PROPERTIES ENVIRONMENT BACKSTALL_BIN=${PROJECT_BINARY_DIR}/bin)
