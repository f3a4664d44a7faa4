include(GNUInstallDirs)
find_package(PNG REQUIRED)
find_package(TIFF REQUIRED)
find_package(ZLIB REQUIRED)
pkg_check_modules(epoxy REQUIRED IMPORTED_TARGET epoxy)

file(GLOB sources CONFIGURE_DEPENDS common/*.cpp)
add_library(backstall_programs STATIC ${sources})
target_link_libraries(backstall_programs PUBLIC text_json plan backends_opencl_api backstall::backstall)
target_include_directories(backstall_programs PUBLIC ${PROJECT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/src)
target_compile_definitions(backstall_programs PRIVATE BACKSTALL_VERSION="${PROJECT_VERSION}")

# Makes each kernel file of a folder a string literal, in <name>.inc.
function(embed_sources target)
  foreach(source IN LISTS ARGN)
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${source})
    file(READ ${source} text)
    cmake_path(GET source FILENAME name)
    file(CONFIGURE OUTPUT embedded/${name}.inc CONTENT "R\"source(@text@)source\"\n" @ONLY)
  endforeach()
  target_include_directories(${target} PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/embedded)
endfunction()

cmake_path(RELATIVE_PATH CMAKE_INSTALL_FULL_LIBDIR BASE_DIRECTORY ${CMAKE_INSTALL_FULL_BINDIR}
           OUTPUT_VARIABLE lib_from_bin)

# All but main() is a library of its own, which the tests link too.
function(add_program name)
  file(GLOB sources CONFIGURE_DEPENDS ${name}/*.cpp)
  list(FILTER sources EXCLUDE REGEX "/main.cpp$")
  add_library(backstall_${name} STATIC ${sources})
  target_link_libraries(backstall_${name} PUBLIC backstall_programs ${ARGN})
  file(GLOB kernels CONFIGURE_DEPENDS ${name}/*.cl ${name}/shaders/*.glsl)
  embed_sources(backstall_${name} ${kernels})

  add_executable(backstall-${name} ${name}/main.cpp)
  target_link_libraries(backstall-${name} PRIVATE backstall_${name})
  set_target_properties(backstall-${name} PROPERTIES INSTALL_RPATH "$ORIGIN/${lib_from_bin}")
  install(TARGETS backstall-${name} COMPONENT programs)
endfunction()

add_program(diffuse PNG::PNG TIFF::TIFF)
add_program(isosurface PkgConfig::epoxy ZLIB::ZLIB)
