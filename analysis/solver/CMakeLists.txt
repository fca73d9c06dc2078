pkg_check_modules(z3 REQUIRED IMPORTED_TARGET z3)
feeler_library(analysis_solver feeler_analysis_program)
target_link_libraries(feeler_analysis_solver PRIVATE PkgConfig::z3)
set_source_files_properties(z3_solver.cpp PROPERTIES COMPILE_OPTIONS -O1)
