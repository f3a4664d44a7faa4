# A program that treats the spool, files, pipes and the console in the ways that Windows makes difficult.
add_test_program(files files.cpp)
target_link_libraries(files PRIVATE OpenCL::OpenCL)
target_link_options(files PRIVATE -municode)
target_include_directories(files PRIVATE ${PROJECT_SOURCE_DIR}/src)
