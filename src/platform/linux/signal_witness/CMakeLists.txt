add_executable(signal-witness main.cpp)
target_link_libraries(signal-witness PRIVATE platform)
set_target_properties(signal-witness PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/backstall)
install(TARGETS signal-witness RUNTIME DESTINATION lib/backstall)
