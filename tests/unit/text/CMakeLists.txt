add_unit_tests(text text)
