feeler_unit_tests(shim feeler_rigs)
