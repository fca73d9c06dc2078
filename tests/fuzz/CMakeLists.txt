# One libFuzzer target for each reader of untrusted bytes. Only ./dev bench fuzz builds them. The readers
# are compiled again, by clang with sanitizers; whatever else they call comes from the ordinary build.
set(with_clang ${CMAKE_CURRENT_SOURCE_DIR}/with-clang.sh)
function(feeler_instrument target)
  set_target_properties(${target} PROPERTIES EXCLUDE_FROM_ALL ON UNITY_BUILD OFF
    C_COMPILER_LAUNCHER "${with_clang};-xc" CXX_COMPILER_LAUNCHER ${with_clang} CXX_LINKER_LAUNCHER ${with_clang})
  target_link_libraries(${target} PRIVATE feeler_board feeler_replay feeler_rigs feeler_share)
  # A batch of the ordinary build also holds the files that are instrumented here, which come first.
  target_link_options(${target} PRIVATE -Wl,--allow-multiple-definition)
endfunction()

# feeler_fuzzers(GROUP TARGETS name... SOURCES pattern...): targets that share instrumented sources.
function(feeler_fuzzers group)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "TARGETS;SOURCES")
  list(TRANSFORM arg_SOURCES PREPEND ${PROJECT_SOURCE_DIR}/)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${arg_SOURCES})
  add_library(fuzz-${group} OBJECT ${sources})
  feeler_instrument(fuzz-${group})
  set_target_properties(fuzz-${group} PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
  foreach(name ${arg_TARGETS})
    add_executable(fuzz-${name} ${name}.cpp)
    feeler_instrument(fuzz-${name})
    target_link_libraries(fuzz-${name} PRIVATE fuzz-entry fuzz-${group})
    add_dependencies(fuzzers fuzz-${name})
  endforeach()
endfunction()

add_custom_target(fuzzers)
add_library(fuzz-entry OBJECT entry.cpp)
feeler_instrument(fuzz-entry)

feeler_fuzzers(files TARGETS board corpus dbc dictionary expect image SOURCES
  base/bytes.cpp base/printable.cpp base/time.cpp base/words.cpp
  transports/can/frame.cpp transports/can/isotp.cpp transports/doip/message.cpp
  host/formats/*.cpp host/board/*.cpp host/injection/dbc.cpp
  host/replay/expectations.cpp host/replay/json_lines.cpp)
feeler_fuzzers(links TARGETS link SOURCES
  transports/can/frame.cpp transports/can/isotp*.cpp transports/can/slcan.cpp transports/doip/*.cpp
  transports/elm327/*.cpp transports/kline/*.cpp transports/rfc2217/*.cpp
  host/device/console/*.cpp host/device/diagnostic/*.cpp host/device/shim/*.cpp host/device/device.cpp)
feeler_fuzzers(stored TARGETS records SOURCES
  host/core/diagnostic_map.cpp host/share/message.cpp host/store/records.cpp host/store/roster.cpp)
feeler_fuzzers(firmware TARGETS shim SOURCES
  firmware-shim/src/shim.c firmware-shim/src/isotp.c firmware-shim/src/assist.c firmware-shim/src/mutate.c)
target_compile_definitions(fuzz-firmware PRIVATE FEELER_SHIM_ASSIST feeler_target=feeler_no_default_target)
