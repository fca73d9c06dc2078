if(FEELER_ANALYSIS)
  feeler_unit_tests(analysis feeler_analysis_seeds)
endif()
