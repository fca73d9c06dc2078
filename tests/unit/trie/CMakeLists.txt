feeler_unit_tests(trie)
target_sources(unit-trie PRIVATE ${PROJECT_SOURCE_DIR}/firmware-shim/src/trie.c)
target_include_directories(unit-trie PRIVATE ${PROJECT_SOURCE_DIR}/firmware-shim/include)
target_compile_definitions(unit-trie PRIVATE FEELER_SHIM_ENABLE)
