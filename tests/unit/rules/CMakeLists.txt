add_unit_tests(rules backends/registry backends/registry/advice findings report report/diff settings)
