add_unit_tests(policies policies)
