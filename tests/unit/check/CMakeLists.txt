feeler_unit_tests(check feeler_check)
