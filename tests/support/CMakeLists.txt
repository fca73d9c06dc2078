feeler_library(test_support feeler_base Catch2::Catch2 rapidcheck)
target_compile_options(feeler_test_support PRIVATE -O0)
target_compile_definitions(feeler_test_support PUBLIC FEELER_CATCH_MAJOR=${Catch2_VERSION_MAJOR})
set_source_files_properties(folders.cpp PROPERTIES COMPILE_DEFINITIONS
  "FEELER_SOURCE_DIR=\"${PROJECT_SOURCE_DIR}\";FEELER_BUILD_DIR=\"${PROJECT_BINARY_DIR}\"")
