add_unit_tests(platform platform)
