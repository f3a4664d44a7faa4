add_unit_tests(objects backends/opencl/objects runtime/objects fake_opencl)
