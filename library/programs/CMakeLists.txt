include(GNUInstallDirs)

# Turns each kernel file that matches `pattern` into a string literal, which the target includes as <name>.inc.
function(embed_kernels target pattern)
  file(GLOB sources CONFIGURE_DEPENDS ${pattern})
  foreach(source IN LISTS sources)
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${source})
    file(READ ${source} text)
    cmake_path(GET source FILENAME name)
    file(CONFIGURE OUTPUT embedded/${name}.inc CONTENT "R\"source(@text@)source\"\n" @ONLY)
  endforeach()
  target_include_directories(${target} PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/embedded)
endfunction()

# Makes an installed program of this folder's main.cpp. The rest of the folder is `library`, which tests link too.
function(add_program name library)
  add_executable(${name} main.cpp)
  target_link_libraries(${name} PRIVATE ${library})
  cmake_path(RELATIVE_PATH CMAKE_INSTALL_FULL_LIBDIR BASE_DIRECTORY ${CMAKE_INSTALL_FULL_BINDIR}
             OUTPUT_VARIABLE lib_from_bin)
  set_target_properties(${name} PROPERTIES INSTALL_RPATH "$ORIGIN/${lib_from_bin}")
  install(TARGETS ${name} COMPONENT programs)
endfunction()

add_subfolders()
