add_unit_tests(fpga backends/opencl/fpga fake_opencl)
