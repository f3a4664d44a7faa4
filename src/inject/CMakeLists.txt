add_folder(DEPENDS backends/cuda/api backends/cuda/fixes/transfers backends/cuda/fixes/waits backends/cuda/hooks
           backends/cuda/recording backends/cuda/state
           backends/nvtx backends/opencl/api backends/opencl/fixes backends/opencl/fpga backends/opencl/launch
           backends/opencl/objects backends/opencl/recording backends/opengl/launch
           backends/opencl/tracking backends/opengl/fixes backends/opengl/recording backends/opengl/state
           backends/opengl/egl backends/opengl/glx backends/opengl/hooks backends/opengl/wgl
           platform runtime runtime/objects runtime/recorder settings)

add_library(backstall_inject SHARED $<TARGET_OBJECTS:inject>)
target_link_libraries(backstall_inject PRIVATE inject)
set(destination ${PROJECT_BINARY_DIR}/lib/backstall)
set_target_properties(backstall_inject PROPERTIES
  OUTPUT_NAME backstall-inject LIBRARY_OUTPUT_DIRECTORY ${destination} RUNTIME_OUTPUT_DIRECTORY ${destination})

if(WIN32)
  target_sources(backstall_inject PRIVATE windows/exports.def)
  install(TARGETS backstall_inject RUNTIME DESTINATION lib/backstall)
  return()
endif()

set(exports ${CMAKE_CURRENT_SOURCE_DIR}/linux/exports.map)
# Bound at load time, so that the linker's lock is never taken inside one of ours.
target_link_options(backstall_inject PRIVATE -static-libstdc++ -static-libgcc
  LINKER:--version-script=${exports},--no-undefined,-Bsymbolic,-z,now,-z,nodelete)
set_target_properties(backstall_inject PROPERTIES LINK_DEPENDS ${exports})
configure_file(linux/valgrind.supp ${destination}/valgrind.supp COPYONLY)

install(TARGETS backstall_inject LIBRARY DESTINATION lib/backstall)
install(FILES linux/valgrind.supp DESTINATION lib/backstall)
