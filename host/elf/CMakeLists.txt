pkg_check_modules(LIBDW REQUIRED IMPORTED_TARGET GLOBAL libdw libelf)
feeler_library(elf feeler_core PkgConfig::LIBDW)
