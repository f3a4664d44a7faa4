# The thin libraries that programs find in place of OpenCL's and OpenGL's.

function(add_stand_in target name version folder source)
  add_library(${target} SHARED ${source})
  target_include_directories(${target} PRIVATE ${PROJECT_SOURCE_DIR}/src)
  target_compile_options(${target} PRIVATE -fno-exceptions)
  target_link_libraries(${target} PRIVATE backstall_inject)
  target_link_options(${target} PRIVATE LINKER:--no-undefined,-Bsymbolic,-z,now,-z,nodelete)
  set_target_properties(${target} PROPERTIES
    OUTPUT_NAME ${name} SOVERSION ${version} LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/backstall/${folder}
    SKIP_BUILD_RPATH ON)
  # The folder is on the search path, so a link finds the injected library. A run path with $ORIGIN would too, but
  # Valgrind reports the linker's expansion of that, before inject/valgrind.supp can be given to it.
  set(link ${PROJECT_BINARY_DIR}/lib/backstall/${folder}/libbackstall-inject.so)
  file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/lib/backstall/${folder})
  file(CREATE_LINK ../libbackstall-inject.so ${link} SYMBOLIC)
  install(FILES ${link} DESTINATION lib/backstall/${folder})
  add_dependencies(backstall ${target})
  install(TARGETS ${target} LIBRARY DESTINATION lib/backstall/${folder})
endfunction()

# It exports just what the system's library does, so that dlsym gives the answers that it would have.
function(add_gl_stand_in name version)
  find_library(real_${name} ${name} REQUIRED)
  execute_process(COMMAND ${CMAKE_NM} --dynamic --defined-only ${real_${name}} OUTPUT_VARIABLE symbols
                  COMMAND_ERROR_IS_FATAL ANY)
  string(REGEX MATCHALL " T (__)?e?gl[A-Za-z0-9_]+" symbols "${symbols}")
  set(exports "")
  set(count 0)
  foreach(symbol IN LISTS symbols)
    string(SUBSTRING "${symbol}" 3 -1 symbol)
    string(APPEND exports "EXPORT(${symbol}, ${count})\n")
    math(EXPR count "${count} + 1")
  endforeach()
  set(list ${CMAKE_CURRENT_BINARY_DIR}/exports_of_${name}.def)
  file(CONFIGURE OUTPUT ${list} CONTENT "${exports}")
  add_stand_in(stand_in_${name} ${name} ${version} ${name} inject/entry/stand_ins/gl.cpp)
  target_compile_definitions(stand_in_${name} PRIVATE
    EXPORTS="${list}" EXPORT_COUNT=${count} LIBRARY="lib${name}.so.${version}" $<$<STREQUAL:${name},GLX>:IS_GLX>)
endfunction()
