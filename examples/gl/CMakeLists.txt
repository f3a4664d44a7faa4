if(NOT LINUX)
  return()
endif()

find_package(glfw3 REQUIRED)
pkg_check_modules(epoxy REQUIRED IMPORTED_TARGET epoxy)

file(GLOB support_sources CONFIGURE_DEPENDS support/*.cpp)
add_library(gl_example_support STATIC ${support_sources})
target_link_libraries(gl_example_support PUBLIC example_support PkgConfig::epoxy PRIVATE glfw)

file(GLOB programs CONFIGURE_DEPENDS *.cpp)
foreach(source IN LISTS programs)
  cmake_path(GET source STEM name)
  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE gl_example_support)
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin/examples)
endforeach()

add_subfolders()
