# windres passes flags to the compiler through a shell, unquoted. So it runs in this folder, and gets no path of ours
# that may have a space.
set(resources ${CMAKE_CURRENT_BINARY_DIR}/resources.obj)
add_custom_command(OUTPUT ${resources} DEPENDS backstall.rc backstall.manifest
                   COMMAND ${CMAKE_RC_COMPILER} backstall.rc ${resources}
                   WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR} VERBATIM)
add_library(backstall_resources INTERFACE ${resources})
target_link_libraries(backstall_resources INTERFACE ${resources})

target_link_libraries(backstall PRIVATE backstall_resources)
# The stack is as large as on Linux, for which the readers' limits on nesting were chosen.
target_link_options(backstall PRIVATE -municode LINKER:--stack,0x800000)
add_dependencies(backstall backstall_inject)
