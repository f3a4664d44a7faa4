add_unit_tests(analysis findings report/page report/diff report/perfetto calibration)
target_link_libraries(analysis-tests PRIVATE nlohmann_json::nlohmann_json)
target_include_directories(analysis-tests SYSTEM PRIVATE ${protozero_INCLUDE_DIR})
