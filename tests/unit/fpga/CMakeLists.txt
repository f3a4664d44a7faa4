if(NOT BACKSTALL_FPGA)
  return()
endif()

add_unit_tests(fpga backends/opencl/fpga fake_opencl)
