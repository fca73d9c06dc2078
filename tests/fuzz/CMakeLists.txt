# One libFuzzer target for each reader of users' files. Only ./dev bench fuzz builds them. The readers
# are compiled again, by clang with sanitizers; whatever else they call comes from the ordinary build.
set(with_clang ${CMAKE_CURRENT_SOURCE_DIR}/with-clang.sh)
function(feeler_instrument target)
  set_target_properties(${target} PROPERTIES
    EXCLUDE_FROM_ALL ON CXX_COMPILER_LAUNCHER ${with_clang} CXX_LINKER_LAUNCHER ${with_clang})
  target_link_libraries(${target} PRIVATE feeler_board feeler_replay)
endfunction()

set(patterns
  base/bytes base/printable base/time base/words
  transports/can/frame transports/can/isotp transports/doip/message
  host/formats/* host/board/* host/replay/expectations host/replay/json_lines)
list(TRANSFORM patterns REPLACE ".+" "${PROJECT_SOURCE_DIR}/\\0.cpp")
file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${patterns})
add_library(fuzz-readers OBJECT ${sources})
feeler_instrument(fuzz-readers)
set_target_properties(fuzz-readers PROPERTIES EXPORT_COMPILE_COMMANDS OFF)

add_library(fuzz-entry OBJECT entry.cpp)
feeler_instrument(fuzz-entry)

add_custom_target(fuzzers)
foreach(name board corpus dictionary expect image)
  add_executable(fuzz-${name} ${name}.cpp)
  feeler_instrument(fuzz-${name})
  target_link_libraries(fuzz-${name} PRIVATE fuzz-entry fuzz-readers)
  add_dependencies(fuzzers fuzz-${name})
endforeach()
