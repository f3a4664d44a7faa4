# The options and the libraries of a build for Windows.

list(APPEND folders_left_out backends/opengl/egl backends/opengl/glx backends/opengl/shim
     backends/cuda/calibration backends/cuda/device backends/cuda/fixes backends/cuda/fixes/transfers
     backends/cuda/fixes/waits backends/cuda/hooks backends/cuda/recording backends/cuda/shim backends/cuda/state)

enable_language(C)
set(CMAKE_C_FLAGS_RELEASE "-O2")
# clang-tidy reads the compiler's command lines.
set(CMAKE_CXX_USE_RESPONSE_FILE_FOR_INCLUDES OFF)
set(CMAKE_SHARED_LIBRARY_PREFIX "")
add_compile_definitions(WIN32_LEAN_AND_MEAN NOMINMAX UNICODE _WIN32_WINNT=0x0A00)
# A folder's unit can have more than the 65,535 sections of a plain object file.
add_compile_options($<$<COMPILE_LANGUAGE:CXX>:-Wa,-mbig-obj>)
# Windows has none of the compiler's run-time libraries.
add_link_options(-static LINKER:--gc-sections)

add_subdirectory(${CMAKE_CURRENT_LIST_DIR}/libraries third_party)
include_directories(SYSTEM ${PROJECT_BINARY_DIR}/third_party/include)
