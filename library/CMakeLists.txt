include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

include_directories(${PROJECT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/src)
add_subfolders()

# libbackstall.so. It links neither OpenCL nor OpenGL, and keeps only the code of src/ that it calls. Tests link
# the folders' own targets instead, so that they can reach what it does not export.
add_library(backstall_library SHARED $<TARGET_OBJECTS:library_common> $<TARGET_OBJECTS:library_pipeline>
            $<TARGET_OBJECTS:library_scratch>)
add_library(backstall::backstall ALIAS backstall_library)
target_link_libraries(backstall_library PRIVATE library_pipeline library_scratch)
target_include_directories(backstall_library PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/library/include>)
target_compile_features(backstall_library PUBLIC cxx_std_20)
target_link_options(backstall_library PRIVATE
  LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map,--no-undefined)
set_target_properties(backstall_library PROPERTIES
  OUTPUT_NAME backstall EXPORT_NAME backstall VERSION ${PROJECT_VERSION} SOVERSION 0
  LINK_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/exports.map LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)

cmake_path(RELATIVE_PATH CMAKE_INSTALL_FULL_INCLUDEDIR BASE_DIRECTORY ${CMAKE_INSTALL_FULL_LIBDIR}
           OUTPUT_VARIABLE include_from_lib)
configure_file(backstall.pc.in backstall.pc @ONLY)
write_basic_package_version_file(backstall-config-version.cmake COMPATIBILITY AnyNewerVersion)

set(package ${CMAKE_INSTALL_LIBDIR}/cmake/backstall)
install(TARGETS backstall_library EXPORT backstall COMPONENT library
        INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(DIRECTORY ${PROJECT_SOURCE_DIR}/library/include/backstall TYPE INCLUDE COMPONENT library)
install(EXPORT backstall NAMESPACE backstall:: FILE backstall-config.cmake DESTINATION ${package} COMPONENT library)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/backstall-config-version.cmake DESTINATION ${package} COMPONENT library)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/backstall.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig
        COMPONENT library)
