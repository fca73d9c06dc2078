pkg_check_modules(LIBDW REQUIRED IMPORTED_TARGET GLOBAL libdw libelf)
feeler_library(report feeler_campaign PkgConfig::LIBDW)
