find_package(Catch2 REQUIRED)
find_package(rapidcheck REQUIRED)

# feeler_unit_tests(NAME LIBRARY...) builds this folder's tests as build/tests/unit-NAME.
function(feeler_unit_tests name)
  file(GLOB sources CONFIGURE_DEPENDS *.cpp)
  add_executable(unit-${name} ${sources})
  target_compile_options(unit-${name} PRIVATE -O0)
  target_link_libraries(unit-${name} PRIVATE feeler_test_support ${ARGN})
  set_target_properties(unit-${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
  add_test(NAME unit-${name} COMMAND unit-${name})
  set_tests_properties(unit-${name} PROPERTIES ENVIRONMENT "RC_PARAMS=seed=1")
endfunction()

add_subdirectory(support)
add_subdirectory(unit)
add_subdirectory(e2e)
add_subdirectory(bench)
add_subdirectory(fuzz)
