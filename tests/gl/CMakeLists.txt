add_test_library(test-gl test_gl.cpp)
target_sources(test-gl PRIVATE linux/egl_vendor.cpp)
file(GENERATE OUTPUT ${folder}/test-gl.json
     CONTENT "{\"file_format_version\": \"1.0.0\", \"ICD\": {\"library_path\": \"$<TARGET_FILE:test-gl>\"}}\n")

add_test_program(gl-scenarios scenarios.cpp linux/egl_scenarios.cpp)
target_link_libraries(gl-scenarios PRIVATE gl_example_support)

foreach(library GL OpenGL GLESv2)
  add_test_program(link-${library} linked.cpp)
  target_link_libraries(link-${library} PRIVATE ${library} EGL)
endforeach()

add_test_program(link-GL-by-rpath linked.cpp)
target_link_libraries(link-GL-by-rpath PRIVATE GL EGL)
target_link_options(link-GL-by-rpath PRIVATE LINKER:--disable-new-dtags)
set_target_properties(link-GL-by-rpath PROPERTIES BUILD_RPATH "$ORIGIN")
