add_unit_tests(rules backends/registry findings)
