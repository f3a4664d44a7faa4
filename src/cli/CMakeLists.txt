add_folder(DEPENDS backends/cuda/calibration backends/opencl/calibration
           backends/registry/advice base calibration cli/launch findings import
           model platform report report/diff report/page report/perfetto settings text text/json trace trace/format
           LIBRARIES CLI11::CLI11 EXCEPT main.cpp ${system}/entry_point.cpp)

add_executable(backstall main.cpp ${system}/entry_point.cpp)
target_link_libraries(backstall PRIVATE cli)
set(BACKSTALL_CUDA ${LINUX})
define_option_macros(cli BACKSTALL_CUDA)
foreach(target cli backstall)
  define_option_macros(${target} BACKSTALL_FPGA BACKSTALL_GL_SHARING)
  target_compile_definitions(${target} PRIVATE
    BACKSTALL_WHY_NO_OPTIONS="$<$<NOT:$<PLATFORM_ID:Linux>>:works only on Linux>")
endforeach()
target_compile_definitions(backstall PRIVATE BACKSTALL_VERSION="${PROJECT_VERSION}")
add_dependencies(backstall backstall_inject platform_programs shims)
install(TARGETS backstall RUNTIME DESTINATION bin)
add_subfolders()
