include(${PROJECT_SOURCE_DIR}/cmake/Shims.cmake)
include_directories(.)
add_subfolders()
