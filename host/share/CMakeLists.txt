find_package(Threads REQUIRED)
pkg_check_modules(NATS REQUIRED IMPORTED_TARGET GLOBAL libnats)
feeler_library(share feeler_campaign PkgConfig::NATS Threads::Threads)
