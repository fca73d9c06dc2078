find_package(tomlplusplus REQUIRED)
find_package(ZLIB REQUIRED)
pkg_check_modules(PCAP REQUIRED IMPORTED_TARGET GLOBAL libpcap)
pkg_check_modules(LIBELF REQUIRED IMPORTED_TARGET GLOBAL libelf)
# Of the transports, only the pure ISO-TP and DoIP decoders are used: for bus logs.
feeler_library(formats feeler_core feeler_transports tomlplusplus::tomlplusplus PkgConfig::PCAP
  PkgConfig::LIBELF ZLIB::ZLIB)
