add_unit_tests(analysis findings report/page report/diff calibration)
