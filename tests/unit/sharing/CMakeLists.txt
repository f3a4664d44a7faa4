if(NOT BACKSTALL_GL_SHARING)
  return()
endif()

add_unit_tests(sharing backends/opencl/gl_sharing backends/opencl/objects fake_opencl)
