add_test_program(gl-scenarios ../../gl/scenarios.cpp wgl_scenarios.cpp)
target_link_libraries(gl-scenarios PRIVATE gl_example_support)

add_test_library(test-gl test_opengl32.cpp)
target_sources(test-gl PRIVATE ../../gl/test_gl.cpp opengl32.def)
set_target_properties(test-gl PROPERTIES OUTPUT_NAME opengl32 RUNTIME_OUTPUT_DIRECTORY ${folder}/test-gl)

add_library(wgl-classic OBJECT classic.cpp)
add_test_program(wgl-imported)
target_link_libraries(wgl-imported PRIVATE wgl-classic opengl32)

add_custom_command(OUTPUT libopengl32_delayed.a DEPENDS classic.def
                   COMMAND ${CMAKE_DLLTOOL} --input-def ${CMAKE_CURRENT_SOURCE_DIR}/classic.def
                           --output-delaylib libopengl32_delayed.a)
add_test_program(wgl-delayed libopengl32_delayed.a)
target_link_libraries(wgl-delayed PRIVATE wgl-classic ${CMAKE_CURRENT_BINARY_DIR}/libopengl32_delayed.a)
# The linker takes the tables of a delayed import for unused, and would drop them.
target_link_options(wgl-delayed PRIVATE LINKER:--no-gc-sections)

add_test_program(wgl-loaded classic.cpp)
target_compile_definitions(wgl-loaded PRIVATE LOADS_ITS_LIBRARY)
