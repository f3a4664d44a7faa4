add_test_program(close-loader close_loader.cpp)
add_custom_target(fault-programs DEPENDS close-loader)

# Static programs, which neither Backstall nor a sanitizer can be injected into.
function(add_static_program name)
  add_test_program(${name} ${name}.cpp)
  add_dependencies(fault-programs ${name})
  target_compile_options(${name} PRIVATE -fno-sanitize=all ${ARGN})
  target_link_options(${name} PRIVATE -fno-sanitize=all -static ${ARGN})
endfunction()

add_static_program(static_child)
if(CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64)
  add_static_program(child_32 -m32 -nostdlib -fno-stack-protector -fno-exceptions)
endif()

add_test_program(clean-program clean_program.cpp)
target_link_libraries(clean-program PRIVATE OpenCL::OpenCL)
add_test_program(clean-program-asan clean_program.cpp)
target_link_libraries(clean-program-asan PRIVATE OpenCL::OpenCL)
target_compile_options(clean-program-asan PRIVATE -fno-sanitize=all -fsanitize=address)
target_link_options(clean-program-asan PRIVATE -fno-sanitize=all -fsanitize=address)
