# A unit test links this as the folder `fake_opencl`, and includes "unit/fake_opencl/driver.hpp".
add_library(fake_opencl STATIC EXCLUDE_FROM_ALL driver.cpp)
target_link_libraries(fake_opencl PUBLIC backends_opencl_api)
target_include_directories(fake_opencl PUBLIC ${PROJECT_SOURCE_DIR}/tests)
