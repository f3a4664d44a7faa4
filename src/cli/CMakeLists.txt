add_folder(DEPENDS backends/opencl/calibration backends/registry/advice base calibration cli/launch findings import
           model platform report report/diff report/page report/perfetto settings text text/json trace trace/format
           LIBRARIES CLI11::CLI11 EXCEPT main.cpp)

add_executable(backstall main.cpp)
target_link_libraries(backstall PRIVATE cli)
foreach(target cli backstall)
  define_option_macros(${target} BACKSTALL_FPGA BACKSTALL_GL_SHARING)
endforeach()
target_compile_definitions(backstall PRIVATE BACKSTALL_VERSION="${PROJECT_VERSION}")
add_dependencies(backstall platform_programs shims)
install(TARGETS backstall RUNTIME DESTINATION bin)
add_subfolders()
