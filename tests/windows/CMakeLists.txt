# The programs that the tests under Wine run. Each area has a folder of its own.
add_subdirectory(../driver/windows driver)
add_subfolders()

# This one is for Linux, which runs Wine.
find_program(linux_compiler NAMES c++ g++ clang++ REQUIRED)
set(source ${CMAKE_CURRENT_SOURCE_DIR}/linux/keep_signals.cpp)
add_custom_command(OUTPUT ${folder}/libkeep-signals.so DEPENDS ${source} VERBATIM
                   COMMAND ${linux_compiler} -shared -fPIC -O2 ${source} -o ${folder}/libkeep-signals.so)
add_custom_target(keep-signals DEPENDS ${folder}/libkeep-signals.so)
add_dependencies(tests keep-signals)
