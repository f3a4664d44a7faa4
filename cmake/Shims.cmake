# The thin libraries that programs find in place of OpenCL's and OpenGL's.

add_custom_target(shims)

function(add_shim target name version folder source)
  add_library(${target} SHARED ${source})
  target_include_directories(${target} PRIVATE ${PROJECT_SOURCE_DIR}/src)
  target_compile_options(${target} PRIVATE -fno-exceptions)
  target_link_libraries(${target} PRIVATE backstall_inject)
  target_link_options(${target} PRIVATE LINKER:--no-undefined,-Bsymbolic,-z,now,-z,nodelete)
  set_target_properties(${target} PROPERTIES
    OUTPUT_NAME ${name} SOVERSION ${version} LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/backstall/${folder}
    SKIP_BUILD_RPATH ON)
  # The folder is on the search path, so the shim finds the injected library through a symbolic link there. A run path
  # with $ORIGIN would do too, but Valgrind reports its expansion, before inject/linux/valgrind.supp can be given to it.
  set(link ${PROJECT_BINARY_DIR}/lib/backstall/${folder}/libbackstall-inject.so)
  file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/lib/backstall/${folder})
  file(CREATE_LINK ../libbackstall-inject.so ${link} SYMBOLIC)
  install(FILES ${link} DESTINATION lib/backstall/${folder})
  add_dependencies(shims ${target})
  install(TARGETS ${target} LIBRARY DESTINATION lib/backstall/${folder})
endfunction()
