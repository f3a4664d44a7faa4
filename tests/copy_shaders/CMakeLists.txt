if(NOT BACKSTALL_GL_SHARING)
  return()
endif()

find_package(OpenGL REQUIRED COMPONENTS OpenGL EGL)
add_test_program(copy-shader-checks copy_shader_checks.cpp)
target_link_libraries(copy-shader-checks PRIVATE backends_opencl_gl_sharing_gl OpenGL::EGL OpenGL::OpenGL)
