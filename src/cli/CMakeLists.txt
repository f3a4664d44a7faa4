add_folder(DEPENDS text/json base cli/doctor cli/launch findings import model platform report report/diff report/page
           report/perfetto text trace/format LIBRARIES CLI11::CLI11 EXCEPT main.cpp)

add_executable(backstall main.cpp)
target_link_libraries(backstall PRIVATE cli)
target_compile_definitions(backstall PRIVATE BACKSTALL_VERSION="${PROJECT_VERSION}")
add_dependencies(backstall signal-witness shims)
install(TARGETS backstall RUNTIME DESTINATION bin)
add_subfolders()
