include(${PROJECT_SOURCE_DIR}/cmake/StandIns.cmake)
include(${PROJECT_SOURCE_DIR}/cmake/VersionScript.cmake)

# Made while configuring, so that the linter has it without a build.
find_file(gl_registry gl.xml PATHS /usr/share/khronos-api REQUIRED)
find_file(glx_registry glx.xml PATHS /usr/share/khronos-api REQUIRED)
find_path(egl_headers egl.h PATH_SUFFIXES EGL REQUIRED)
set(gl_generator ${PROJECT_SOURCE_DIR}/cmake/gl_registry.py ${CMAKE_CURRENT_SOURCE_DIR}/api/gl_functions.def)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${gl_generator})
execute_process(COMMAND ${Python3_EXECUTABLE} ${gl_generator} ${CMAKE_CURRENT_BINARY_DIR}/gl_entries.new
                        ${gl_registry} ${glx_registry} ${egl_headers}/egl.h ${egl_headers}/eglext.h
                COMMAND_ERROR_IS_FATAL ANY)
file(COPY_FILE ${CMAKE_CURRENT_BINARY_DIR}/gl_entries.new ${CMAKE_CURRENT_BINARY_DIR}/gl_entries.def ONLY_IF_DIFFERENT)

# What the injected part shares with the rest. It needs nothing but libc and the C++ runtime.
file(GLOB base_sources CONFIGURE_DEPENDS os/*.cpp api/*.cpp device/*.cpp)
add_library(backstall_base STATIC ${base_sources} trace/process_file.cpp trace/writer.cpp
            inject/debug_log.cpp inject/settings.cpp)
target_include_directories(backstall_base PUBLIC . ${CMAKE_CURRENT_BINARY_DIR})

file(GLOB_RECURSE inject_sources CONFIGURE_DEPENDS inject/*.cpp)
list(FILTER inject_sources EXCLUDE REGEX "/inject/(debug_log.cpp|settings.cpp|entry/stand_ins/.*)$")
set(inject_exports ${CMAKE_CURRENT_SOURCE_DIR}/inject/entry/exports.map)
add_library(backstall_inject SHARED ${inject_sources})
target_link_libraries(backstall_inject PRIVATE backstall_base)
# Bound at load time, so that the linker's lock is never taken inside one of ours.
target_link_options(backstall_inject PRIVATE -static-libstdc++ -static-libgcc
  LINKER:--version-script=${inject_exports},--no-undefined,-Bsymbolic,-z,now,-z,nodelete)
set_target_properties(backstall_inject PROPERTIES
  OUTPUT_NAME backstall-inject LINK_DEPENDS ${inject_exports} LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/backstall)
configure_file(inject/valgrind.supp ${PROJECT_BINARY_DIR}/lib/backstall/valgrind.supp COPYONLY)

file(GLOB_RECURSE analysis_sources CONFIGURE_DEPENDS trace/*.cpp plan/*.cpp model/*.cpp findings/*.cpp
     report/*.cpp import/*.cpp)
list(FILTER analysis_sources EXCLUDE REGEX "/trace/(process_file|writer).cpp$")
add_library(backstall_analysis STATIC ${analysis_sources})
target_link_libraries(backstall_analysis PUBLIC backstall_base fmt::fmt nlohmann_json::nlohmann_json
                      PRIVATE PkgConfig::zstd PkgConfig::elfutils pugixml::pugixml)

file(GLOB_RECURSE cli_sources CONFIGURE_DEPENDS cli/*.cpp)
add_executable(backstall ${cli_sources})
target_link_libraries(backstall PRIVATE backstall_analysis CLI11::CLI11 PkgConfig::elfutils)
target_compile_definitions(backstall PRIVATE BACKSTALL_VERSION="${PROJECT_VERSION}")

add_executable(signal-witness witness/main.cpp)
target_link_libraries(signal-witness PRIVATE backstall_base)
set_target_properties(signal-witness PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/backstall)
add_dependencies(backstall signal-witness)

set(version_script ${CMAKE_CURRENT_BINARY_DIR}/opencl.map)
write_version_script(${CMAKE_CURRENT_SOURCE_DIR}/api/opencl_functions.def ${version_script})
add_stand_in(stand_in_OpenCL OpenCL 1 OpenCL inject/entry/stand_ins/opencl.cpp)
target_link_options(stand_in_OpenCL PRIVATE LINKER:--version-script=${version_script})
set_target_properties(stand_in_OpenCL PROPERTIES LINK_DEPENDS ${version_script})
add_gl_stand_in(GL 1)
add_gl_stand_in(OpenGL 0)
add_gl_stand_in(GLESv2 2)
add_gl_stand_in(EGL 1)
add_gl_stand_in(GLX 0)

# kPreloadName in inject/settings.hpp.
set(preload_name ${PROJECT_BINARY_DIR}/lib/backstall/OpenCL/libbackstall-opencl.so)
file(CREATE_LINK libOpenCL.so.1 ${preload_name} SYMBOLIC)

install(TARGETS backstall RUNTIME DESTINATION bin)
install(TARGETS backstall_inject signal-witness LIBRARY DESTINATION lib/backstall RUNTIME DESTINATION lib/backstall)
install(FILES inject/valgrind.supp DESTINATION lib/backstall)
install(FILES ${preload_name} DESTINATION lib/backstall/OpenCL)

add_subfolders()
