add_unit_tests(calibration backends/opencl/calibration)
