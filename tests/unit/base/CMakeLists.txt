feeler_unit_tests(base)
