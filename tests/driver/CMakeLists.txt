target_sources(test-driver PRIVATE gl_sharing.cpp linux/icd.cpp linux/system.cpp)

# Each loader is in a folder of its own, and has a program that links against it.
foreach(name new newer)
  add_test_library(${name}-loader new_loader.cpp)
  set_target_properties(${name}-loader PROPERTIES OUTPUT_NAME OpenCL SOVERSION 1 LIBRARY_OUTPUT_DIRECTORY ${folder}/${name}-loader
                        LINK_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/new_loader.map)
  target_link_options(${name}-loader PRIVATE LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/new_loader.map)
  add_test_program(${name}-loader-user new_loader_user.cpp)
  target_link_libraries(${name}-loader-user PRIVATE ${name}-loader)
endforeach()
target_compile_definitions(newer-loader PUBLIC NEWER_THAN_BACKSTALL)
add_test_library(late-plug-in late_plug_in.cpp)
target_link_libraries(late-plug-in PRIVATE new-loader)
