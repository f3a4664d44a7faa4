if(NOT LINUX)
  return()
endif()

include(${PROJECT_SOURCE_DIR}/cmake/VersionScript.cmake)

set(version_script ${CMAKE_CURRENT_BINARY_DIR}/opencl.map)
write_version_script(${CMAKE_CURRENT_SOURCE_DIR}/../api/functions.def ${version_script})
add_shim(shim_OpenCL OpenCL 1 OpenCL shim.cpp)
target_link_options(shim_OpenCL PRIVATE LINKER:--version-script=${version_script})
set_target_properties(shim_OpenCL PROPERTIES LINK_DEPENDS ${version_script})

# kPreloadName in backends/opencl/launch/environment.hpp.
set(preload_name ${PROJECT_BINARY_DIR}/lib/backstall/OpenCL/libbackstall-opencl.so)
file(CREATE_LINK libOpenCL.so.1 ${preload_name} SYMBOLIC)
install(FILES ${preload_name} DESTINATION lib/backstall/OpenCL)
