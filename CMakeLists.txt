cmake_minimum_required(VERSION 3.25)
project(backstall VERSION 0.1.0 LANGUAGES CXX)

include(cmake/Folders.cmake)

linux_option(BACKSTALL_LIBRARY "Build the public library and its two programs")
optional_folder(backends/opencl/gl_sharing BACKSTALL_GL_SHARING "Build the fix that shares OpenGL objects with OpenCL")
optional_folder(backends/opencl/fpga BACKSTALL_FPGA "Build the counting of channels in the FPGA emulator")
option(BACKSTALL_UNITY "Compile each folder as one unit, which makes a full build several times quicker" ON)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_CXX_FLAGS_RELEASE "-O2")
set(CMAKE_UNITY_BUILD ${BACKSTALL_UNITY})
set(CMAKE_UNITY_BUILD_BATCH_SIZE 0)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)

# OpenCL's scalar types carry alignment attributes, which templates drop without harm.
add_compile_options(-Wall -Wextra -Wshadow -Wundef -Wno-ignored-attributes -Wno-missing-field-initializers)

# The system's, which has the packages that apt installed.
find_program(Python3_EXECUTABLE python3 HINTS /usr/bin)
find_package(Python3 REQUIRED)
include(cmake/${system}/System.cmake)

add_subdirectory(src)
if(BACKSTALL_LIBRARY)
  add_subdirectory(library)
endif()
add_subdirectory(examples)
add_subdirectory(packaging)

find_package(GTest QUIET)
if(GTest_FOUND OR WIN32)
  enable_testing()
  add_subdirectory(tests EXCLUDE_FROM_ALL)
endif()
add_subdirectory(bench EXCLUDE_FROM_ALL)
