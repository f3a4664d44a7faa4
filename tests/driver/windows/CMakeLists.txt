# The test driver as an OpenCL.dll. It exports what Khronos's loader does: the core functions up to OpenCL 3.0.
set(functions ${PROJECT_SOURCE_DIR}/src/backends/opencl/api/functions.def)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${functions})
file(STRINGS ${functions} names REGEX "^CORE\\(")
list(FILTER names EXCLUDE REGEX "KHR,|EXT,|3_1")
list(TRANSFORM names REPLACE "^CORE\\(([A-Za-z0-9]+),.*" "\\1")
list(JOIN names "\n" names)
file(CONFIGURE OUTPUT exports.def CONTENT "EXPORTS\n${names}\n")

add_test_library(test-driver ../test_driver.cpp)
target_sources(test-driver PRIVATE ../gl_sharing.cpp callbacks.cpp loader.cpp system.cpp
                                   ${CMAKE_CURRENT_BINARY_DIR}/exports.def)
target_link_libraries(test-driver PRIVATE ntdll)
set_target_properties(test-driver PROPERTIES OUTPUT_NAME OpenCL RUNTIME_OUTPUT_DIRECTORY ${folder}/driver)
