set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS functions.json)
file(READ functions.json functions_json)
configure_file(functions.cpp.in functions.cpp @ONLY)

add_folder(DEPENDS trace/format LIBRARIES nlohmann_json::nlohmann_json SOURCES ${CMAKE_CURRENT_BINARY_DIR}/functions.cpp)
