add_folder(DEPENDS platform text LIBRARIES CLI11::CLI11)
target_compile_definitions(${folder_target} PRIVATE BACKSTALL_VERSION="${PROJECT_VERSION}")
# Benchmarks include the programs' headers too.
target_include_directories(${folder_target} PUBLIC ${PROJECT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/src)
