# It is loaded into the system's own shell, so it needs only the C library, and no sanitizer.
add_library(backstall-exec SHARED exec_hook.cpp ../launchers.cpp)
target_include_directories(backstall-exec PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_compile_options(backstall-exec PRIVATE -fno-exceptions -fno-sanitize=all)
target_link_options(backstall-exec PRIVATE -fno-sanitize=all LINKER:--no-undefined,-z,now)
set_target_properties(backstall-exec PROPERTIES
  UNITY_BUILD OFF LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/backstall/exec)
add_dependencies(platform_programs backstall-exec)
install(TARGETS backstall-exec LIBRARY DESTINATION lib/backstall/exec)
