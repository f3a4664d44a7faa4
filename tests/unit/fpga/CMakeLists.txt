add_unit_tests(fpga backends/opencl/fpga)
