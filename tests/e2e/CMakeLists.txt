# Debian's own interpreter, since the peers' Python modules come from Debian's packages.
find_program(SYSTEM_PYTHON python3 PATHS /usr/bin NO_DEFAULT_PATH REQUIRED)

file(GLOB scripts CONFIGURE_DEPENDS test_*.py)
foreach(script ${scripts})
  get_filename_component(name ${script} NAME_WE)
  string(REPLACE "test_" "e2e-" name ${name})
  add_test(NAME ${name} COMMAND ${SYSTEM_PYTHON} -B -m pytest -q ${script})
  set_tests_properties(${name} PROPERTIES ENVIRONMENT "FEELER_BUILD=${PROJECT_BINARY_DIR}")
endforeach()
# The longest start first, so that none runs alone at the end.
set_tests_properties(e2e-ecu_walk e2e-sequences e2e-probe e2e-guest e2e-usb_replug e2e-seeds PROPERTIES COST 200)

add_subdirectory(exchange)
add_subdirectory(debug_port)
