add_unit_tests(rules findings)
