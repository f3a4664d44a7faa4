add_unit_tests(fixes backends/opencl/fixes/pool backends/opencl/fixes/releases backends/opencl/fixes/transfers
               backends/opencl/fixes/timer backends/opencl/fixes/waits backends/opencl/objects fake_opencl)
