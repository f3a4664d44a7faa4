add_unit_tests(recording backends/opencl/recording backends/opencl/tracking fake_opencl)
