add_unit_tests(model model backends/registry)
