add_folder(DEPENDS backends/nvtx backends/opencl/api backends/opencl/fixes backends/opencl/fpga backends/opencl/launch
           backends/opencl/objects backends/opencl/recording backends/opengl/launch
           backends/opencl/tracking backends/opengl/fixes backends/opengl/recording backends/opengl/state
           backends/opengl/egl backends/opengl/glx backends/opengl/hooks backends/opengl/wgl
           platform runtime runtime/objects runtime/recorder settings)

set(exports ${CMAKE_CURRENT_SOURCE_DIR}/linux/exports.map)
add_library(backstall_inject SHARED $<TARGET_OBJECTS:inject>)
target_link_libraries(backstall_inject PRIVATE inject)
# Bound at load time, so that the linker's lock is never taken inside one of ours.
target_link_options(backstall_inject PRIVATE -static-libstdc++ -static-libgcc
  LINKER:--version-script=${exports},--no-undefined,-Bsymbolic,-z,now,-z,nodelete)
set_target_properties(backstall_inject PROPERTIES
  OUTPUT_NAME backstall-inject LINK_DEPENDS ${exports} LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/backstall)
configure_file(linux/valgrind.supp ${PROJECT_BINARY_DIR}/lib/backstall/valgrind.supp COPYONLY)

install(TARGETS backstall_inject LIBRARY DESTINATION lib/backstall)
install(FILES linux/valgrind.supp DESTINATION lib/backstall)
