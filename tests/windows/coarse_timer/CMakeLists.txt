add_test_library(coarse_timer coarse_timer.cpp)
target_include_directories(coarse_timer PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(coarse_timer PRIVATE synchronization psapi)

add_test_program(with_coarse_timer with_coarse_timer.cpp)
add_dependencies(with_coarse_timer coarse_timer)
