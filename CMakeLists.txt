cmake_minimum_required(VERSION 3.25)

set(CMAKE_C_FLAGS_RELEASE "-O2" CACHE STRING "")
set(CMAKE_CXX_FLAGS_RELEASE "-O2" CACHE STRING "")
project(feeler VERSION 0.1.0 LANGUAGES C CXX)

option(FEELER_ANALYSIS "Build feeler-seeds, which needs LLVM and Z3" ON)
option(FEELER_BOARDS "Build firmware for the emulated boards" OFF)
option(FEELER_TESTS "Build the tests and benchmarks" OFF)
option(FEELER_WERROR "Treat warnings as errors" OFF)
option(FEELER_SANITIZE "Build with AddressSanitizer and UndefinedBehaviorSanitizer" OFF)

include(cmake/Toolchain.cmake)
include(cmake/Targets.cmake)

add_custom_target(programs)  # what users run
add_custom_target(generated) # sources that other programs write; the linter needs them

add_subdirectory(base)
add_subdirectory(command_line)
add_subdirectory(firmware-shim)
add_subdirectory(transports)
add_subdirectory(host)
if(FEELER_ANALYSIS)
  add_subdirectory(analysis)
endif()
include(cmake/Packages.cmake)
if(FEELER_BOARDS)
  add_subdirectory(boards)
endif()
if(FEELER_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
