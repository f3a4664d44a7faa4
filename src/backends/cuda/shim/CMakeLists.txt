# The shim needs the driver under the name $ORIGIN/driver/libcuda.so.1, as its usual name is the shim's own. The
# launcher makes that link. An empty library with this name stands in for the driver when the shim is linked.
file(CONFIGURE OUTPUT empty.cpp CONTENT "")
file(CONFIGURE OUTPUT soname.txt CONTENT "-soname=$ORIGIN/driver/libcuda.so.1")
add_library(cuda_driver_name SHARED ${CMAKE_CURRENT_BINARY_DIR}/empty.cpp)
target_link_options(cuda_driver_name PRIVATE LINKER:@${CMAKE_CURRENT_BINARY_DIR}/soname.txt)
set_target_properties(cuda_driver_name PROPERTIES NO_SONAME ON EXPORT_COMPILE_COMMANDS OFF)
# dpkg-shlibdeps must find each library that the shim needs, and takes that name literally.
file(MAKE_DIRECTORY "${PROJECT_BINARY_DIR}/shlibdeps/$ORIGIN/driver")
file(CREATE_LINK ${CMAKE_CURRENT_BINARY_DIR}/libcuda_driver_name.so
     "${PROJECT_BINARY_DIR}/shlibdeps/$ORIGIN/driver/libcuda.so.1" SYMBOLIC)

add_shim(shim_cuda cuda 1 CUDA shim.cpp)
target_link_options(shim_cuda PRIVATE
  LINKER:--push-state,--no-as-needed $<TARGET_FILE:cuda_driver_name> LINKER:--pop-state)
add_dependencies(shim_cuda cuda_driver_name)
