# What `cmake --install` adds to the programs, and the Debian packages of `./dev package`.

set(man_page ${PROJECT_BINARY_DIR}/feeler.1)
set(completion ${PROJECT_BINARY_DIR}/feeler.bash)
add_custom_command(OUTPUT ${man_page} ${completion} DEPENDS feeler
  COMMAND feeler --man-page > ${man_page}
  COMMAND feeler --bash-completion > ${completion})
add_custom_target(manual ALL DEPENDS ${man_page} ${completion})
add_dependencies(programs manual)

install(FILES ${man_page} DESTINATION share/man/man1 COMPONENT feeler)
install(FILES ${completion} DESTINATION share/bash-completion/completions RENAME feeler COMPONENT feeler)
install(FILES README.md LICENSE DESTINATION share/doc/feeler COMPONENT feeler)
install(DIRECTORY docs boards/examples DESTINATION share/doc/feeler COMPONENT feeler)

# The analysis is a package of its own, so that a rack controller needs no LLVM.
set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_DIRECTORY ${PROJECT_BINARY_DIR}/packages)
set(CPACK_PACKAGE_CONTACT "The feeler authors")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "hardware-in-the-loop fuzzer for devices")
set(CPACK_STRIP_FILES ON)
set(CPACK_DEB_COMPONENT_INSTALL ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_FEELER_PACKAGE_NAME feeler)
set(CPACK_DEBIAN_FEELER_PACKAGE_SUGGESTS feeler-seeds)
set(CPACK_DEBIAN_FEELER_DESCRIPTION "Fuzzes ECUs, bootloaders and ROMs over serial, CAN or TCP.")
set(CPACK_DEBIAN_FEELER-SEEDS_PACKAGE_NAME feeler-seeds)
set(CPACK_DEBIAN_FEELER-SEEDS_PACKAGE_DEPENDS "feeler (= ${PROJECT_VERSION}), clang-19, libc6-dev")
set(CPACK_DEBIAN_FEELER-SEEDS_DESCRIPTION "Solves for inputs that reach the rarest paths of C sources.")
include(CPack)
