if(NOT BACKSTALL_GL_SHARING)
  return()
endif()

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_test_program(sharing-checks ${sources})
target_link_libraries(sharing-checks PRIVATE gl_example_support glfw)
