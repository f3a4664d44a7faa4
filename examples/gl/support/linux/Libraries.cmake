find_package(glfw3 REQUIRED)
pkg_check_modules(epoxy REQUIRED IMPORTED_TARGET epoxy)
target_link_libraries(gl_example_support PUBLIC PkgConfig::epoxy PRIVATE glfw)
