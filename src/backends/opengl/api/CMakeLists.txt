# gl_entries.def is generated while configuring, so that clang-tidy can run without a build.
find_file(gl_registry gl.xml PATHS /usr/share/khronos-api REQUIRED)
find_file(glx_registry glx.xml PATHS /usr/share/khronos-api REQUIRED)
find_file(wgl_registry wgl.xml PATHS /usr/share/khronos-api REQUIRED)
find_path(egl_headers egl.h PATH_SUFFIXES EGL REQUIRED)
set(gl_generator ${PROJECT_SOURCE_DIR}/cmake/gl_registry.py ${CMAKE_CURRENT_SOURCE_DIR}/functions.def)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${gl_generator})
execute_process(COMMAND ${Python3_EXECUTABLE} ${gl_generator} ${CMAKE_CURRENT_BINARY_DIR}/gl_entries.new
                        ${gl_registry} ${glx_registry} ${wgl_registry} ${egl_headers}/egl.h ${egl_headers}/eglext.h
                COMMAND_ERROR_IS_FATAL ANY)
file(COPY_FILE ${CMAKE_CURRENT_BINARY_DIR}/gl_entries.new ${CMAKE_CURRENT_BINARY_DIR}/gl_entries.def ONLY_IF_DIFFERENT)

add_folder(DEPENDS base trace/format)
target_include_directories(${folder_target} PUBLIC ${CMAKE_CURRENT_BINARY_DIR})
