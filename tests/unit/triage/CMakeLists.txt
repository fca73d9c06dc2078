feeler_unit_tests(triage feeler_rigs)
