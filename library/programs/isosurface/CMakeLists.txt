find_package(ZLIB REQUIRED)
pkg_check_modules(epoxy REQUIRED IMPORTED_TARGET epoxy)

add_folder(DEPENDS library/programs/common platform text text/json
           LIBRARIES backstall::backstall PkgConfig::epoxy ZLIB::ZLIB EXCEPT main.cpp)
embed_kernels(${folder_target} shaders/*.glsl)
add_program(backstall-isosurface ${folder_target})
